"""What survived a summary. Text is read once, and only counts and positions come back."""

from provenance.compaction.audit import audit_compaction
from provenance.compaction.result import CompactionAudit, Grades, Locator
from provenance.compaction.rule import VERBATIM_RULE

__all__ = ["VERBATIM_RULE", "CompactionAudit", "Grades", "Locator", "audit_compaction"]
