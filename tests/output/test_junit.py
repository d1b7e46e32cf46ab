import json

from junitparser import Failure, JUnitXml


def test_a_real_parser_reads_each_gate_with_users_text_intact(cli):
    rows = [
        {"id": "<b>&amp;]]>", "g": "</failure>\x1b[31m", "pred": 9.0, "target": 0.0},
        {"id": 'é"\x00\x0b\ufffe', "g": "a\nb", "pred": 7.0, "target": 0.0},
        {"id": "plain", "g": "fine", "pred": 2.0, "target": 0.0},
    ]
    gates = "--max mae=6 --max-row mae=5 --by g --max-group mae=5"
    outcome = cli(f"check d.json -l mae -l mse {gates} -o r.xml", {"d.json": json.dumps(rows)})
    assert outcome.code == 1
    [suite] = JUnitXml.fromfile("r.xml")
    assert (suite.tests, suite.failures, suite.errors) == (3, 2, 0)
    value, row, group = suite
    assert (value.name, value.is_passed, value.system_out) == ("mae max", True, "value 6, limit 6")
    [too_large], [bad_groups] = row.result, group.result
    assert isinstance(too_large, Failure)
    assert too_large.message == "value 9, limit 5: 2 rows over the limit"
    assert "<b>&amp;]]>" in too_large.text
    assert r'é"\x00\x0b\ufffe' in too_large.text
    assert "plain" not in too_large.text
    assert r"</failure>\x1b[31m" in bad_groups.text
    assert r"a\nb" in bad_groups.text


def test_no_two_cases_share_a_name(cli):
    cli("check d.csv -l mae --max 1 --max 5 --max 9 -o r.xml", {"d.csv": "pred,y\n3,1\n"})
    [suite] = JUnitXml.fromfile("r.xml")
    assert len({case.name for case in suite}) == 3
