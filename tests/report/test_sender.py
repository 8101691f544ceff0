from provenance.report.account_text import cause_blocks, finding_lines
from provenance.report.hints import Hints
from tests.cli.page.runs import coding_day, observed


def test_the_line_that_sent_a_request_stands_in_for_its_conversations_number():
    summary, _ = observed(coding_day())

    def text(line):
        hints = Hints(lines=lambda _: [line])
        return [
            str(cause_blocks(summary.account, 0, hints=hints)),
            str(finding_lines(summary.findings, summary.account, 0, hints=hints)),
        ]

    assert all("onversation 1, request" in each for each in text("Where: app.py:3"))
    assert not any("onversation 1" in each for each in text("Sent from: app.py:8"))
