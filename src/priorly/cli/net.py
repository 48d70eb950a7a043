"""The commands on a Bayesian network: query, separated, sample, impute and convert."""

import math
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any

import typer

from priorly.base import progress
from priorly.base.atomic import check_writable
from priorly.base.errors import InputError, counted, listed, quoted
from priorly.base.terminal import Section
from priorly.cli import options as shared
from priorly.cli.output import about, print_json, print_sections, say, tell

if TYPE_CHECKING:
    from priorly.networks.network import BayesianNetwork

app = typer.Typer(help="Learn, ask, sample, convert and draw Bayesian networks.", no_args_is_help=True)

NetworkFile = Annotated[
    str, typer.Argument(metavar="NETWORK", help="A BIF, XMLBIF, Hugin, GeNIe or model file.", show_default=False)
]
Given = Annotated[
    list[str] | None,
    typer.Option(
        "-g",
        "--given",
        "--evidence",
        metavar="NAME=STATE",
        help="Evidence: a state, a number for a binned variable, or likelihoods as in wet=yes:0.8,no:0.2.",
    ),
]
TableOutput = Annotated[
    str | None, typer.Option("-o", "--output", metavar="FILE", help=".csv, .tsv, .jsonl or .parquet.")
]


def open_network(path: str, encoding: str | None = None) -> "BayesianNetwork":
    from priorly.networks.formats import read_network

    return read_network(path, encoding)


def evidence_of(network: "BayesianNetwork", given: list[str] | None) -> dict[str, Any]:
    """From NAME=STATE options, of which several may stand in one with commas between."""
    evidence: dict[str, Any] = {}
    for text in given or []:
        name, value = _pair(network, text)
        states, parts = [str(state) for state in network.states(name)], text.split(",")
        is_several = value not in states and all("=" in part for part in parts)
        for name, value in [_pair(network, part) for part in parts] if is_several else [_pair(network, text)]:
            if name in evidence:
                raise InputError(f"{quoted(name)} is given twice. Give it once.")
            evidence[name] = _value(value, [str(state) for state in network.states(name)])
    return evidence


def _pair(network: "BayesianNetwork", text: str) -> tuple[str, str]:
    """Names and states may both hold =, so the text is cut where a variable's name ends."""
    pairs = [(text[:at].strip(), text[at + 1 :].strip()) for at, sign in enumerate(text) if sign in "=＝"]
    if not pairs or not pairs[0][1]:
        raise InputError(f"The evidence {quoted(text)} has no state. Write it as NAME=STATE.")
    return next((pair for pair in pairs if pair[0] in network.graph.positions), pairs[0])


def _value(text: str, states: list[str]) -> Any:
    if text in states or ":" not in text:
        return text
    likelihoods, pending = {}, ""
    for piece in text.split(","):
        state, colon, weight = (pending := f"{pending},{piece}" if pending else piece).rpartition(":")
        try:
            likelihoods[state.strip()], pending = float(weight if colon else ""), ""
        except ValueError:
            continue  # The comma belongs to a state such as (0, 5].
    return text if pending else likelihoods


@app.command()
def query(
    network: NetworkFile,
    variables: Annotated[
        list[str] | None, typer.Argument(metavar="[VARIABLE]...", help="All that are not given, by default.")
    ] = None,
    given: Given = None,
    joint: Annotated[bool, typer.Option("--joint", help="One table over all the variables together.")] = False,
    most_probable: Annotated[
        bool, typer.Option("--most-probable", help="The best joint assignment of all that is not given.")
    ] = False,
    method: Annotated[str, typer.Option(metavar="NAME", help="exact, gibbs or weighting.")] = "exact",
    samples: Annotated[int, typer.Option(metavar="N", help="For gibbs and weighting.")] = 100_000,
    seed: shared.Seed = 0,
    encoding: shared.Encoding = None,
    json: shared.Json = False,
) -> None:
    """Print posteriors given some evidence."""
    net = open_network(network, encoding)
    with about(network):
        inline = [text for text in variables or [] if "=" in text and text not in net.graph.positions]
        names = [text for text in variables or [] if text not in inline]
        evidence = evidence_of(net, [*inline, *(given or [])])
        if most_probable:
            if names or joint or method != "exact":
                raise InputError("--most-probable is exact, and covers every variable. Give it evidence only.")
            _print_most_probable(net, evidence, json)
            return
        unobserved = [name for name in net.variables if not isinstance(evidence.get(name), str)]
        if joint:
            names = names or unobserved
            answers = {", ".join(names): net.query(names, evidence, method, samples, seed)}
        elif names:
            answers = {name: net.query(name, evidence, method, samples, seed) for name in names}
        else:
            marginals = net.marginals(evidence, method, samples, seed)
            answers = {name: marginals[name] for name in unobserved or marginals}
        result: dict[str, Any] = {"method": method, "evidence": evidence}
        if method == "exact":
            result["log_probability"] = _log_probability(net, evidence)
    _print_posteriors(result, answers, names if joint else None, json)


def _log_probability(net: "BayesianNetwork", evidence: dict[str, Any]) -> float | None:
    """A posterior may need only a small part of a network whose whole evidence is beyond the memory limit."""
    from priorly.networks.inference.exact import TooLarge

    try:
        return net.log_probability(evidence)
    except TooLarge:
        return None


def _print_posteriors(result: dict[str, Any], answers: dict[str, Any], joint: list[str] | None, json: bool) -> None:
    is_sampled = result["method"] != "exact"
    if is_sampled:
        result["effective_samples"] = min(answer.effective_samples for answer in answers.values())
        result["r_hat"] = max(answer.r_hat or 0 for answer in answers.values()) or None
    if json:
        errors = {name: answer.standard_error for name, answer in answers.items() if is_sampled}
        for part, tables in {"posteriors": answers, "standard_errors": errors}.items():
            if tables:
                result[part] = tables if joint is None else list(dict(*tables.values()).values())
        print_json(result if joint is None else result | {"variables": joint, "states": list(*answers.values())})
        return
    rows = [
        [*(state if joint else ["" if place else name, state]), f"{share:.6f}" if not 0 < share < 1e-4 else share]
        + ([f"{answer.standard_error[state]:.6f}"] if is_sampled else [])
        for name, answer in answers.items()
        for place, (state, share) in enumerate(answer.items())
    ]
    header = [*(joint or ["variable", "state"]), "probability", *(["standard error"] if is_sampled else [])]
    note = ""
    if is_sampled:
        note = f"Worth about {result['effective_samples']:,.0f} independent samples."
        note += f" R-hat {result['r_hat']:.3f}; 1 is full agreement of the chains." if result["r_hat"] else ""
    elif result["evidence"] and result["log_probability"] is not None:
        note = f"P(evidence) = {_probability(result['log_probability'])}"
    print_sections([Section("", header, rows, note)])


def _print_most_probable(net: "BayesianNetwork", evidence: dict[str, Any], json: bool) -> None:
    best = net.most_probable(evidence)
    share, note = None, ""
    if not best.keys() & evidence.keys():  # Naming a state would take the place of a variable's likelihoods.
        logarithm = net.log_probability(evidence | best) - net.log_probability(evidence)
        share, note = math.exp(logarithm), f"P(assignment | evidence) = {_probability(logarithm)}"
    if json:
        print_json({"evidence": evidence, "most_probable": best, "probability": share})
    else:
        print_sections([Section("", ["variable", "state"], list(best.items()), note)])


def _probability(logarithm: float) -> str:
    return f"{math.exp(logarithm):.6g}" if abs(logarithm) < 700 else f"exp({logarithm:.6g})"


@app.command()
def separated(
    network: NetworkFile,
    first: Annotated[str, typer.Argument(metavar="A", help="A variable.", show_default=False)],
    second: Annotated[str, typer.Argument(metavar="B", help="Another.", show_default=False)],
    given: Annotated[
        list[str] | None, typer.Option("-g", "--given", metavar="VARIABLE", help="An observed variable.")
    ] = None,
    encoding: shared.Encoding = None,
    json: shared.Json = False,
) -> None:
    """Say whether the graph makes two variables independent, and if not, show an open path."""
    net = open_network(network, encoding)
    observed = [
        name
        for text in given or []
        for name in ([text] if text in net.graph.positions else map(str.strip, text.split(",")))
    ]
    with about(network):
        path = net.open_path(first, second, observed)
    if json:
        print_json({"separated": path is None, "path": path})
        return
    condition = f"given {listed(observed, 20)}" if observed else "when nothing is given"
    verdict, negation = ("No", "not ") if path else ("Yes", "")
    say(f"{verdict}: {quoted(first)} and {quoted(second)} are {negation}separated {condition}.")
    if path:
        steps = (f" {'->' if before in net.parents(after) else '<-'} {after}" for before, after in pairwise(path))
        say(f"Open path: {path[0]}{''.join(steps)}")


@app.command()
def sample(
    network: NetworkFile,
    rows: Annotated[int, typer.Option("-n", "--rows", metavar="N", min=0, help="How many to draw.")] = 1000,
    given: Given = None,
    output: TableOutput = None,
    seed: shared.Seed = 0,
    encoding: shared.Encoding = None,
    json: shared.Json = False,
) -> None:
    """Draw rows from the network, as CSV."""
    from priorly.cli.tables import table_writer

    if output is not None:
        check_writable(output, sources=[network])
    net = open_network(network, encoding)
    with about(network):
        frame = net.sample(rows, seed, evidence_of(net, given))
    if output is not None or not json:
        with table_writer(output) as write:
            for start in range(0, rows or 1, 1 << 16):
                write(frame.slice(start, 1 << 16))
    if json:
        print_json({"rows": rows} | ({"samples": frame.to_dicts()} if output is None else {"file": output}))


@app.command()
def impute(
    network: NetworkFile,
    data: shared.Data,
    output: TableOutput = None,
    header: shared.Header = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    json: shared.Json = False,
) -> None:
    """Fill each row's gaps with their most probable joint assignment, and write the table as CSV."""
    from priorly.cli.tables import table_writer
    from priorly.data.files import ReadOptions
    from priorly.data.tables import frame_table

    if output is not None:
        check_writable(output, sources=[network, data])
    net = open_network(network)
    known = ReadOptions(expected=net.variables, as_text=set(net.variables) - set(net.bins))
    stream = shared.open_data(data, header, encoding, sheet, base=known)
    records, rows, done = [], 0, 0
    with about(stream.name), table_writer(output) as write, progress.task("Imputing", stream.size) as advance:
        for batch in stream.batches():
            frame = net.impute(frame_table(batch.frame, batch.place))
            if json and output is None:
                records += frame.to_dicts()
            else:
                write(frame)
            rows += frame.height
            advance(batch.done - done, f"{rows:,} rows")
            done = batch.done
    if json:
        print_json({"rows": rows} | ({"imputed": records} if output is None else {"file": output}))


@app.command()
def convert(
    network: NetworkFile,
    target: Annotated[
        str | None, typer.Argument(metavar="OUTPUT", help=".bif, .xmlbif, .net or .xdsl, each also .gz; or .priorly.")
    ] = None,
    output: Annotated[str | None, typer.Option("-o", "--output", metavar="FILE", help="The same as OUTPUT.")] = None,
    encoding: shared.Encoding = None,
    json: shared.Json = False,
) -> None:
    """Write the network in the format that the new name's suffix gives."""
    if not (path := target or output) or (target and output):
        raise InputError("Name one file to write, as in: priorly net convert alarm.bif alarm.xdsl")
    check_writable(path, sources=[network])
    net = open_network(network, encoding)
    net.save(path)
    if json:
        print_json({"file": path, "variables": len(net.variables), "arcs": len(net.arcs)})
    else:
        tell(f"Wrote {path}: {counted(len(net.variables), 'variable')}, {counted(len(net.arcs), 'arc')}.")
