"""Score results against labelled truth, or write a report on them."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from hmp_ros.commands import add_truth_arguments, positive_number
from hmp_ros.errors import InputError

if TYPE_CHECKING:
    from hmp_ros.offline.scoring.evaluation import Options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "results", type=Path, help="a .txt or .csv result, a bag with recorded tracks, or a folder of them"
    )
    parser.add_argument("other", type=Path, nargs="?", help="a second run, to show beside the first")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument("--report", type=Path, metavar="FILE", help="write an HTML page; it needs no truth")
    parser.add_argument(
        "--classes", metavar="NAME", nargs="+", help="the truth's classes to score (default: as tracked)"
    )
    add_truth_arguments(parser)
    group = parser.add_argument_group("the recording")
    group.add_argument("--source", type=Path, metavar="PATH", help="what was tracked, if the result does not tell")
    group.add_argument("--topic", help="its image topic")
    group.add_argument("--tracks-topic", metavar="TOPIC", help="which recorded tracks to read")
    group.add_argument("--answered", action="store_true", help="score only the frames that recorded tracks answered")
    group.add_argument("--fps", type=positive_number, help="frames a second, where nothing else gives times")


def run(args: Namespace) -> int:
    from hmp_ros.offline.reading.paths import recording_name
    from hmp_ros.offline.scoring.evaluation import Options
    from hmp_ros.offline.scoring.results import find_results

    if not args.truth and (args.json or not args.report):
        raise InputError("Pass --truth PATH for scores, or only --report FILE for a page without them")
    paths = [path for path in (args.results, args.other) if path]
    name_of = recording_name if len(set(map(recording_name, paths))) == len(paths) else str
    runs = {name_of(path): find_results(path) for path in paths}
    options = Options(
        args.truth,
        args.rules,
        args.join_returns,
        args.source,
        args.topic,
        args.tracks_topic,
        args.answered,
        args.fps,
        args.classes,
        args.frames,
    )
    if args.report:
        check_report(args.report)
    present(runs, options, args.report, args.json)
    return 0


def check_report(path: Path) -> None:
    from hmp_ros.offline.writing.files import check_outputs

    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report writes a page: its name must end in .html, not '{path.name}'")
    check_outputs([path], ())  # no input is a page


def present(runs: Mapping[str, Mapping[str, Path]], options: "Options", report: Path | None, as_json: bool) -> None:
    """Prints the scores, if there is truth, and writes the report."""
    from hmp_ros.offline.scoring.evaluation import evaluate, scores
    from hmp_ros.offline.scoring.tables import as_text, recovery_rows, score_rows

    evaluation = evaluate(runs, options)
    if as_json:
        totals = {
            run: scores(list(outcomes.values()))
            | {"sequences": {name: scores([one]) for name, one in outcomes.items()}}
            for run, outcomes in evaluation.items()
        }
        print(json.dumps(totals if len(totals) > 1 else next(iter(totals.values())), indent=1))
    elif options.truth:
        print(as_text(score_rows(evaluation)), as_text(recovery_rows(evaluation)), sep="\n\n")
    if report:
        from hmp_ros.offline.report.page import write_report

        check_report(report)  # hours of tracking may have passed
        write_report(report, evaluation)
