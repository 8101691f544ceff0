"""What survived a summary. Text is read once, and only counts and positions come back."""

from .audit import audit_compaction
from .result import CompactionAudit, Grades, Locator
from .rule import VERBATIM_RULE

__all__ = ["VERBATIM_RULE", "CompactionAudit", "Grades", "Locator", "audit_compaction"]
