import openpyxl
import pytest
import xlsxwriter

ROWS = [["y", "pred"], [1, 1.5], [2, 2.5], [3, 3.5]]


def save(rows, change=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if change:
        change(book.active)
    book.save("w.xlsx")


@pytest.mark.parametrize("position", [1, 3, 4])
@pytest.mark.parametrize(("cell", "cause"), [("#REF!", "an error"), ("=1+1", "never calculated")])
def test_a_row_without_usable_cells_is_missing(cli, cell, cause, position):
    save([*ROWS[:position], [cell, cell], *ROWS[position:]])
    refusal = cli("compute -l mae w.xlsx").refusal
    assert f'row {position + 1}, column "pred"' in refusal
    assert cause in refusal
    report = cli("compute -l mae w.xlsx --drop-missing -f json").json
    assert (report["losses"][0]["value"], report["dropped"]) == (0.5, 1)


def test_errors_beyond_the_data_in_an_unused_column_add_no_rows(cli):
    save([[*ROWS[0], "ratio"], *ROWS[1:], [None, None, "#DIV/0!"]])
    assert cli("compute -l mae w.xlsx -f value").json == 0.5


def formulas(results):
    with xlsxwriter.Workbook("w.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ROWS[0])
        for row, result in enumerate(results, 1):
            sheet.write(row, 0, row)
            sheet.write_formula(row, 1, f"=A{row + 1}-1", None, result)


def test_xlsxwriters_zeros_are_no_results(cli):
    formulas([0, 0, 0])
    assert 'row 2, column "pred"' in cli("compute -l mae w.xlsx").refusal
    formulas([0, 1, 2])
    assert cli("compute -l mae w.xlsx -f value").json == 1


def test_a_far_cell_that_has_only_a_style_is_ignored(cli):
    save(ROWS, lambda sheet: setattr(sheet["AMJ1048576"], "font", openpyxl.styles.Font(bold=True)))
    assert cli("compute -l mae w.xlsx -f value").json == 0.5


def test_a_chart_sheet_is_passed_over(cli):
    save(ROWS, lambda sheet: sheet.parent.create_chartsheet().add_chart(openpyxl.chart.BarChart()))
    assert cli("compute -l mae w.xlsx -f value").json == 0.5


@pytest.mark.parametrize(("cell", "cause"), [("#REF!", "an error"), ("=1+1", "never calculated")])
def test_a_feature_is_not_offered_in_place_of_an_unusable_column(cli, cell, cause):
    save([["actual", "feature", "model"], *([2 * i, 2 * i + 0.5, cell] for i in range(18))])
    refusal = cli("compute -l mae w.xlsx").refusal
    assert 'column "model": it may be the prediction' in refusal
    assert cause in refusal
    assert "Try:" not in refusal
    assert cli("compute -l mae w.xlsx --pred feature -f value").json == 0.5


@pytest.mark.parametrize(
    "arguments", ["--by g", "--by g --drop-missing", "--id g", "w.xlsx --id g"]
)
@pytest.mark.parametrize(("cell", "cause"), [("#N/A", "an error"), ("=1+1", "never calculated")])
def test_an_unusable_cell_is_no_group_and_no_id(cli, cell, cause, arguments):
    save([["g", "y", "pred"], ["<NA>", 1, 1.5], [cell, 2, 2.5], ["c", 3, 3.5]])
    refusal = cli(f"compute -l mae w.xlsx {arguments}").refusal
    assert 'row 3, column "g": the value is missing' in refusal
    assert cause in refusal
    assert cli("compute -l mae w.xlsx -f value").json == 0.5


def test_a_zero_among_given_results_gets_a_note(cli):
    formulas([3, 0, 4])
    outcome = cli("compute -l mae w.xlsx -f value")
    assert outcome.json == pytest.approx(5 / 3)
    assert "may never have been calculated: B3." in outcome.err
    formulas([2, 3, 4])
    assert not cli("compute -l mae w.xlsx -f value").err
