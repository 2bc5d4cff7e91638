"""A history as text, and as a page with plots."""

from collections.abc import Iterator
from statistics import median

from markupsafe import Markup

from pytest_gpucert.fleet.history import FEWEST_RUNS, History, Series, Visit
from pytest_gpucert.grouping import grouped
from pytest_gpucert.phrases import as_lines, columns, counted, paragraphs
from pytest_gpucert.reports import charts, words
from pytest_gpucert.reports.html import templates
from pytest_gpucert.reports.notices import replacement
from pytest_gpucert.units import show

_MOST_RUNS = 20


def headline(history: History) -> str:
    first, last = (f"{history.runs[at].started:%Y-%m-%d}" for at in (0, -1))
    if history.moved:
        finding = f"{counted(len(history.moved), 'value')} fell behind"
    elif any(len(each.values) >= FEWEST_RUNS for each in history.series):
        finding = "no value fell behind"
    else:
        finding = f"a value needs {FEWEST_RUNS} runs to be held to its own past"
    return f"{counted(len(history.runs), 'run')} of {history.of} from {first} to {last}; {finding}"


def changes(history: History) -> Iterator[str]:
    for each in history.series:
        if change := each.moved:
            since = words.moment(history.runs[change.since].started)
            yield (
                f"{each.component} {each.kind.check} {each.kind.metric}: "
                f"{show(change.now, each.kind.unit, 4)} is {show(change.behind, '%', 2)} behind "
                f"its first {show(change.reference, digits=4)}, since {since}"
            ).lstrip()


def rows(history: History) -> list[tuple[str, ...]]:
    """The newest runs, and those before them in which something changed."""
    states = [(run.host, run.slot, run.verdict, run.blamed) for run in history.runs]
    return [
        (words.moment(run.started), f"{run.host} {run.slot}".strip(), run.verdict, _summary(run))
        for at, run in enumerate(history.runs)
        if at == 0 or at >= len(states) - _MOST_RUNS or states[at] != states[at - 1] or run.replaced
    ]


def _summary(run: Visit) -> str:
    elsewhere = run.slot and run.verdict == "FAILED" and not run.blamed
    said = ["No fault names this GPU."] if elsewhere else map(replacement, run.replaced)
    return " ".join((*said, run.summary))


def text(history: History) -> str:
    unread = (f"not read: {each.reason}" for each in history.unread)
    lines = [*(f"MOVED {line}" for line in changes(history)), *unread, headline(history)]
    return paragraphs(columns(rows(history)), as_lines(lines))


def page(history: History) -> str:
    context = {"headline": headline(history), "changes": list(changes(history)), "rows": rows(history)}
    body = templates().get_template("history.html").render(context, history=history, plots=_plots(history))
    return templates().get_template("page.html").render(title=headline(history), body=Markup(body))


def _plots(history: History) -> Iterator[charts.Chart]:
    """In percent of each one's first values, since a loss of 1% would not show on an axis from zero."""
    times = [run.started.timestamp() for run in history.runs]
    dated = {0, len(times) // 2, len(times) - 1}
    ticks = [(times[at], f"{history.runs[at].started:%d %b}") for at in dated]

    def line(one: Series) -> charts.Series:
        first = (one.moved.reference if one.moved else median(one.values[:FEWEST_RUNS])) or 1
        points = [(times[run], 100 * (x / first - 1)) for run, x in zip(one.runs, one.values, strict=True)]
        return charts.Series(one.component if one.moved else "", points, bool(one.moved))

    kinds = grouped((each for each in history.series if len(each.values) > 1), lambda each: each.kind)
    for kind, series in sorted(kinds.items(), key=lambda item: not any(each.moved for each in item[1])):
        caption = (
            " ".join((kind.metric, *(str(value) for _, value in kind.labels))) + ", % from its first runs"
        )
        yield charts.chart(kind.check, caption, list(map(line, series)), ticks, None)
