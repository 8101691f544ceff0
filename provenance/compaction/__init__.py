"""What survived a summary. This folder sees text and keeps none: only counts and positions come back.

Messages are cut into excerpts by who wrote them (`excerpts`, `typed`, `shell`). Their paths, numbers and identifiers
(`values`), less those that were replaced (`replaced`), make an `inventory`, and each is looked up in the summary
(`grade`). A false alarm costs more than a missed value, so what is doubtful is not counted.
"""

from ..model.compaction import CompactionAudit, Grades, Locator
from .audit import audit_compaction
from .rule import VERBATIM_RULE

__all__ = ["VERBATIM_RULE", "CompactionAudit", "Grades", "Locator", "audit_compaction"]
