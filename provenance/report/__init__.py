"""Never sees text. All that leaves the observer, in three steps.

1. `fields.py` and `account_fields.py` list every field. They are the JSON contract.
2. `build.py` fills a report from the state, and `summary.py` the summary, with `account`, `cache`, `findings` and
   `origins` for their sections. None copies a fingerprint.
3. `text.py` and `summary_text.py` put the finished fields into words. They read nothing else, so JSON that was saved
   gives the same text. Blocks of lines are in `account_text`, sentences in `wording`, and numbers in `phrases`.
"""
