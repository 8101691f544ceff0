"""Small scripted histories and summaries, with the counts that a person would expect."""

import json
from typing import Any

import pytest

from provenance.compaction import VERBATIM_RULE, CompactionAudit, audit_compaction

from ..builders.bodies import assistant, user

GRADES = ("verbatim", "shortened", "altered", "lost")


def call(name: str, **arguments: Any) -> dict[str, Any]:
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"role": "assistant", "tool_calls": [{"id": "call_4821", "type": "function", "function": function}]}


def result(text: str) -> dict[str, Any]:
    return {"role": "tool", "tool_call_id": "call_4821", "content": text}


def run(history: list[Any], summary: Any, format: str = "openai-chat", **options: Any) -> dict[str, Any]:
    """Each field's value. Grades are given without their zeros."""
    history = [user(item) if isinstance(item, str) else item for item in history]
    audit = audit_compaction(history, summary, format=format, **options)
    assert isinstance(audit, CompactionAudit)
    fields = {name: field["value"] for name, field in audit.model_dump(mode="json").items()}
    for name, value in fields.items():
        if isinstance(value, dict):
            assert value["total"] == sum(value[grade] for grade in GRADES)
            fields[name] = {grade: value[grade] for grade in GRADES if value[grade]}
    return fields


@pytest.mark.parametrize(
    ("said", "summary", "grade"),
    [
        ("See /srv/app/src/cart.py.", "Fixed `/srv/app/src/cart.py`.", "verbatim"),
        ("See /srv/app/src/cart.py:42", "Fixed **src/cart.py**", "shortened"),
        ("See /srv/app/src/cart.py", "Fixed cart.py, then left", "shortened"),
        ("See /srv/app/src/cart.py", "Fixed tests/cart.py", "lost"),
        ("See /srv/app/src/cart.py", "Fixed mycart.py and cart.pyc", "lost"),
        ("See /srv/app/src/cart.py", "Fixed the cart module", "lost"),
        ("See /srv/app/src/cart.py", "Fixed /srv/app/src/Cart.py", "altered"),
        ("See src/cart.py", "Fixed /srv/app/src/cart.py", "verbatim"),
        ("See src/cart.py", "Fixed src\\cart.py", "altered"),
        ("See src/cart.py", "Fixed src / cart.py", "altered"),
        ("See /srv/shop/src/a/b/cart.py", "Fixed / srv / shop / src / a / b / cart . py. Then", "altered"),
        ("See /srv/shop/src/a/b/cart.py", "Fixed src / a/b/cart .py", "altered"),
        ("See src/billing/refund_v2.py", "Fixed src / billing / refund _ v2 . py", "altered"),
        ("See src/billing/refund_v2.py", "Fixed src / billing / refund v2 . py", "altered"),
        ("See infra/envs/prod/eu/west", "In infra / envs / prod / eu / west", "altered"),
        ("See docs/设计.md", "改了 docs / 设计 .md 文件", "altered"),
        ("See docs/报告2026.xlsx", "已更新docs/报告 2026.xlsx文件", "altered"),
        ("See 报告v2.docx", "已更新 报告 v2.docx", "altered"),
        ("See docs/设计.md", "改了 tests / 设计 .md", "lost"),
        ("See src/cart.py", "Fixed src / cart . pyc", "lost"),
        ("See src/cart.py", "Fixed src / my_cart . py", "lost"),
        ("See ./src/cart.py", "Fixed src/cart.py", "shortened"),
        ("See src/price_list.py", "Fixed src/price-list.py", "altered"),
        ("See /srv/shop/exports", "Exports are done", "lost"),
        ("See C:\\Users\\li\\plan.docx", "Read li\\plan.docx", "shortened"),
        ("See C:\\Users\\li\\plan.docx", "Read C:/Users/li/plan.docx", "altered"),
        ('See {"p": "C:\\\\Users\\\\li\\\\plan.docx"}', "Read C:\\Users\\li\\plan.docx", "verbatim"),
        ('See {"p": "docs\\/\\u8bbe\\u8ba1.md"}', "Read docs/设计.md", "verbatim"),
        ("See C:\\Program Files\\Acme\\sync.exe", "Ran C:\\Program Files\\Acme\\sync.exe.", "verbatim"),
        ("See `/home/li/My Notes/plan b.md`", "Read /home/li/My Notes/plan b.md today", "verbatim"),
        ("See /home/zoë/résumé.pdf", "Read résumé.pdf", "shortened"),
        ("请修改src/app.py文件", "已修改 src/app.py。", "verbatim"),
        ("请修改/home/li/app.py文件", "已完成app.py的修改", "shortened"),
        ("请看docs/设计文档.md里的内容", "参考了docs/设计文档.md", "verbatim"),
        ("把季度报告.xlsx发给我", "用户需要季度报告.xlsx", "verbatim"),
        ("把报告2024.xlsx发给我", "已发送 报告2024.xlsx", "verbatim"),
        ("麻烦汇总销售数据.csv", "数据：销售数据.csv", "shortened"),
        ("打开用户手册.pdf", "已读 用户手册.pdf", "verbatim"),
        ("数据在/data/报表/三月.csv里", "数据是三月.csv", "shortened"),
        ("数据在/data/报表/三月.csv里", "数据是四月.csv", "lost"),
    ],
)
def test_paths(said: str, summary: str, grade: str) -> None:
    assert run([said], summary, cwd="/srv/app")["paths"] == {grade: 1}


@pytest.mark.parametrize(
    ("said", "summary", "grade"),
    [
        ("Order 48213", "Order #48213.", "verbatim"),
        ("Order 48213", "订单48213已退款", "verbatim"),
        ("Order 48213", "Order 148213", "lost"),
        ("Order 48213", "Order 48213.5 or 0.48213 or a48213f", "lost"),
        ("Order 48213", "Order 48,213", "altered"),
        ("Order 48213", "Order 48 213", "altered"),
        ("Pay $1,249.50", "Paid 1,249.50 USD", "verbatim"),
        ("Pay $1,249.50", "Paid 1249.50", "altered"),
        ("Pay $1,249.50", "Paid about 1,250", "lost"),
        ("Pay 12.50", "Paid 1250, or 12 and 50", "lost"),
        ("Use v2.7.1", "Uses 2.7.1", "verbatim"),
        ("Use 2.7.1", "Uses 2.7.10", "lost"),
        ("Wait 250ms", "Waits 250 ms", "verbatim"),
        ("Due 2026-03-04", "Due 2026/03/04", "altered"),
        ("Due 2026-03-04", "截止2026年3月4日", "altered"),
        ("Due 2026-03-04", "Due 2026-03-05", "lost"),
        ("2026年3月4日上线", "上线：2026年3月4日", "verbatim"),
        ("2026年3月4日上线", "上线：2026-03-04", "altered"),
        ("Plan is $20/month", "Plan is 20 a month", "verbatim"),
        ("Port 8080", "On localhost:8080", "verbatim"),
        ("Port 8080", "On http://localhost:8080/health", "verbatim"),
        ("Port 8080", "On 127.0.0.1:8080", "verbatim"),
    ],
)
def test_numbers(said: str, summary: str, grade: str) -> None:
    assert run([said], summary)["numbers"] == {grade: 1}


@pytest.mark.parametrize(
    ("said", "summary", "grade"),
    [
        ("Fix parse_row", "Fixed `reader.parse_row()`", "verbatim"),
        ("Fix parse_row", "Fixed parseRow", "altered"),
        ("Fix parse_row", "Fixed the parse row step", "altered"),
        ("Fix parse_row", "Fixed parse_rows and try_parse_row", "lost"),
        ("Fix reconcile()", "Fixed reconcile.", "verbatim"),
        ("Run `make deploy`", "Ran make deploy.", "verbatim"),
        ("Run `make deploy`", "Ran make, no deploy", "lost"),
        ("Fix response.json()", "Fixed `response.json`", "verbatim"),
        ("Pass --dry-run", "Passed --dry-run", "verbatim"),
        ("Close OPS-1432", "Closed ops 1432", "altered"),
        ("Revert 4be91c7", "Reverted 4be91c7", "verbatim"),
        ("调用getUserInfo获取", "已经用getUserInfo取得", "verbatim"),
    ],
)
def test_identifiers(said: str, summary: str, grade: str) -> None:
    assert run([said], summary)["identifiers"] == {grade: 1}


@pytest.mark.parametrize(
    ("said", "kind", "value"),
    [
        *[(f"See {path} now", "paths", path) for path in (".prettierrc", ".node-version", "fit.R", "conf/rules.xyz")],
        *[(f"Go to {path}.", "paths", path) for path in ("shop/modules/cart", "logs\\old", "/tmp", "Procfile")],
        ("把/srv/素材/录音下面的删掉", "paths", "/srv/素材/录音"),
        ("见conf/app.properties第几行", "paths", "conf/app.properties"),
        ("The `fetch-prices` task failed", "identifiers", "fetch-prices"),
        ("先跑eu-west-1再说", "identifiers", "eu-west-1"),
        ("Done. PASS=71", "numbers", "71"),
    ],
)
def test_kinds_of_value(said: str, kind: str, value: str) -> None:
    audit = run([said], f"Kept {value} here")
    assert audit[kind] == audit["userValues"] == {"verbatim": 1}


@pytest.mark.parametrize(
    "message",
    [
        "Run lint/test/build on MariaDB or NestJS, as a one-off task; -rw-r--r-- is self-service. Save as .csv.",
        "api key: abc_1234, apikey=abc_1234, access-key=abc_1234, private-key: abc_1234, secret=abc_1234, pass=4821",
        "Read and/or write, I/O, TCP/IP, N/A, yes/no/maybe, e.g. a well-known GitHub page, i.e. Node.js.",
        "1. First\n2. Second\n10. Tenth, with 3 parts",
        "Mail li@example.com or see https://example.com/a/b.html?id=4821&user_name=li",
        "Use sk-proj-Ab12Cd34Ef56Gh78Ij90 or `ghp_a1B2c3D4e5F6g7H8i9J0` or AKIAIOSFODNN7EXAMPLE",
        "password=hunter_2024 and token: 9f8e7d6c5b4a and the password is Tr0ub4dor_33",
        "Authorization: Bearer abc123_def456.ghi",
        "密码是Abc_12345，密钥：99887766",
        "postgres://admin:s3cret_pw@db:5432/shop",
        "-----BEGIN PRIVATE KEY-----\nMIIEvQ/IBADAN/BgkqhkiG9w0\n4821\n-----END PRIVATE KEY-----",
        "Change the password from hunter to swordfish.",
        "password is hunter_2024, then change the password from hunter_2024 to hunter_2025",
        call("login", password="hunter_2024", api_key="48213999"),
        result('{"access_token": "a1b2c3d4e5"}'),
        {"role": "system", "content": "Work in /srv/shop/app, on port 8080."},
    ],
)
def test_nothing_to_preserve(message: Any) -> None:
    audit = run([message], "Nothing.")
    assert (audit["paths"], audit["numbers"], audit["identifiers"], audit["locators"]) == ({}, {}, {}, [])


@pytest.mark.parametrize(
    ("history", "old", "new"),
    [
        (["port = 8080", "port = 9090"], "8080", "9090"),
        (["PORT=8080", "Now PORT=9090."], "8080", "9090"),
        (["timeout: 30s", "timeout: 45s"], "30", "45"),
        (["port = 8080", "Set the port to 9090."], "8080", "9090"),
        (["The port is 8080.", "Change the port to 9090."], "8080", "9090"),
        (["port = 8080", "The port is now 9090."], "8080", "9090"),
        (["port = 8080", "port = 8081", "port = 9090"], "8081", "9090"),
        (["port = 9090", "port = 8080", "port = 9090"], "8080", "9090"),
        ([result("port = 8080"), "port = 9090"], "8080", "9090"),
        (["retries = 3", "retries = 5"], "retries = 3", "retries = 5"),
        (["region = eu-west-1", "region = us-east-2"], "eu-west-1", "us-east-2"),
        (["I changed the budget from $1,200 to $1,500."], "1,200", "1,500"),
        (["Use 9090 instead of 8080."], "8080", "9090"),
        (["Rename `load_rows` to `read_rows`."], "load_rows", "read_rows"),
        (["Rename the function loadRows() to readRows()."], "loadRows", "readRows"),
        (["Rename load_rows to loadRows."], "load_rows", "loadRows"),
        (["load_rows was renamed to read_rows."], "load_rows", "read_rows"),
        (["Renamed load_rows -> read_rows."], "load_rows", "read_rows"),
        (["Replace load_rows with read_rows."], "load_rows", "read_rows"),
        (["Rename src/old.py to src/new.py."], "old.py", "new.py"),
        ([call("bash", command="git mv src/a.py lib/a.py")], "src/a.py", "lib/a.py"),
        (["把端口从8080改为9090"], "8080", "9090"),
        (["把端口从 8080 改成 9090"], "8080", "9090"),
        (["服务跑在端口 8080", "端口改为9090"], "8080", "9090"),
        (["服务跑在端口8080", "把服务的端口改成 9090"], "8080", "9090"),
        (["服务跑在 8080 端口", "端口号改为9090"], "8080", "9090"),
        (["请求的超时时间是300", "超时时间改为600"], "300", "600"),
        (["用8080端口", "8080端口改为9090"], "8080", "9090"),
        (["端口：8080", "端口改成9090"], "8080", "9090"),
        (["把`timeout`从3000毫秒改为10000毫秒"], "3000", "10000"),
        (["把load_rows重命名为read_rows"], "load_rows", "read_rows"),
        (["把旧报告.xlsx重命名为新报告.xlsx"], "旧报告.xlsx", "新报告.xlsx"),
    ],
)
def test_replaced_values(history: list[Any], old: str, new: str) -> None:
    assert run(history, f"It is {old}.")["stale"] == 1
    assert run(history, f"It was {old} and is {new}.")["stale"] == 0
    current = run(history, f"It is {new}; timeout, PORT.")
    assert (current["stale"], current["recoverable"]) == (0, 0)


@pytest.mark.parametrize(
    "history",
    [
        ["Count from 8080 to 9090."],
        ["Don't change the port from 8080 to 9090."],
        ["port = 8080", "backup = 9090"],
        ["port = 8080", "proxy = 8080", "port = 9090"],
        ["if port == 8080", "if port == 9090"],
        ["Order: 8080", "Order: 9090"],
        [result("amount: 8080"), result("amount: 9090")],
        [call("bash", command="serve --port=8080"), call("bash", command="serve --port=9090")],
    ],
)
def test_two_values_are_no_replacement(history: list[Any]) -> None:
    audit = run(history, "It is 8080.")
    assert (audit["stale"], audit["numbers"]) == (0, {"verbatim": 1, "lost": 1})


@pytest.mark.parametrize(
    "message",
    [
        call("write", file_path="src/a.py", content="import os.path\nLIMIT = 4821"),
        call("MultiEdit", file_path="src/a.py", edits=[{"old_string": "a_b", "new_string": "c_d"}]),
        call("str_replace_editor", command="create", path="src/a.py"),
        call("apply_patch", patch="*** Begin Patch\n*** Update File: src/a.py\n+x"),
        call("bash", command="cat > src/a.py <<EOF\n" + "some_code = 4821\n" * 99),
        call("bash", command="sed -i 's/x/y/' src/a.py 2>/dev/null"),
    ],
)
def test_edits(message: Any) -> None:
    audit = run([message], "Done.")
    assert audit["editedPaths"] == audit["paths"] == {"lost": 1}
    assert audit["locators"] == [{"class": "editedPaths", "at": 0}]


def test_a_path_that_was_read_counts_but_is_not_edited() -> None:
    history = [call("read", file_path="NOTES", limit=200), call("str_replace_editor", command="view", path="b.py")]
    audit = run(history, "Read NOTES.")
    assert (audit["paths"], audit["editedPaths"], audit["numbers"]) == ({"verbatim": 1, "lost": 1}, {}, {})


@pytest.mark.parametrize("cwd", ["/srv/app", "/srv/app/", None])
def test_spellings_of_one_file_are_one_value(cwd: str | None) -> None:
    history = ["Fix cart.py", call("edit", file_path="/srv/app/src/cart.py"), assistant("Fixed src/cart.py")]
    audit = run(history, "Fixed src/cart.py", cwd=cwd)
    assert audit["paths"] == audit["editedPaths"] == audit["userValues"] == {"shortened": 1}
    history = [call("write", file_path="src/cart.py"), result("<path>/srv/app/src/cart.py</path>")]
    assert run(history, "Wrote src/cart.py", cwd=cwd)["paths"] == {"verbatim": 1}


def test_files_with_one_name_stay_apart() -> None:
    history = [call("write", file_path="README.md"), call("write", file_path="docs/README.md")]
    assert run(history, "Nothing.", cwd="/srv")["editedPaths"] == {"lost": 2}


def test_an_edited_file_stays_edited_when_renamed() -> None:
    history = [call("write", file_path="/srv/old.py"), call("bash", command="mv old.py new.py")]
    audit = run(history, "Wrote old.py", cwd="/srv")
    assert (audit["editedPaths"], audit["paths"], audit["stale"]) == ({"lost": 1}, {"lost": 1}, 1)


def test_bulk_output_is_not_counted_but_a_short_result_is() -> None:
    listing = "\n".join(f"src/module_{n}.py {n}" for n in range(500))
    audit = run(["Refund 48213", result(listing), result('{"refund_id": 77120, "amount": 12.50}')], "48213: 12.50")
    assert (audit["paths"], audit["identifiers"]) == ({}, {})
    assert (audit["numbers"], audit["userValues"]) == ({"verbatim": 2, "lost": 1}, {"verbatim": 1})


def test_a_kept_value_is_not_lost() -> None:
    kept = [assistant("Still on 48213"), call("read", file_path="/srv/src/a.py")]
    audit = run(["Order 48213 and 77120 in src/a.py"], "Nothing.", kept=kept)
    assert (audit["numbers"], audit["paths"]) == ({"verbatim": 1, "lost": 1}, {"verbatim": 1})


def test_a_kept_path_may_be_relative() -> None:
    audit = run([call("write", file_path="/srv/src/a.py")], "Nothing.", kept=[user("Now src/a.py")], cwd="/srv")
    assert audit["editedPaths"] == {"verbatim": 1}


def test_locators_lead_with_edits_then_the_users_values() -> None:
    history = [
        assistant(" ".join(f"name_{n}" for n in range(30))),
        "Order 48213",
        call("write", file_path="z.py"),
        result("48213\n" + "bulk\n" * 99),
        assistant("Not 148213, 48213.5 or xyz.py"),
    ]
    audit = run(history, "148213, 48213.5, xyz.py", positions=[10, 20, 30, 40, 50])
    assert audit["recoverable"] == 32
    assert audit["locators"] == [
        {"class": "editedPaths", "at": 30},
        {"class": "numbers", "at": 40},
        *[{"class": "identifiers", "at": 10}] * 18,
    ]


def test_the_rule_asks_for_each_class() -> None:
    assert all(word in VERBATIM_RULE for word in ("paths", "extensions", "numbers", "names", "replaced"))


@pytest.mark.parametrize(
    "history", [["服务跑在端口 8080", "数据库端口改为5433"], ["服务跑在端口 8080", "数据库跑在端口 5432"]]
)
def test_another_things_port_in_chinese_replaces_nothing(history: list[str]) -> None:
    assert run(history, "端口 8080")["stale"] == 0
