"""Every kind, table, plot and format through every interface, and every kind on every shape."""

import os
import shutil
from dataclasses import replace
from functools import cache, partial

import numpy as np

from benchmarks.cases import CASES, Setting
from benchmarks.formats import WRITERS
from benchmarks.interfaces import CommandLine, Http, Library, every_interface
from benchmarks.running import Row, brief, serving_nothing, timed, watched
from benchmarks.shapes import PLAIN, REAL, SHAPES
from blockfit import Network
from blockfit.client import JobError, ServiceError
from blockfit.threads import thread_count
from tests.harness import Service

USUAL = 20_000  # nodes
PATIENCE = 30  # seconds
UPLOADED_TIES = 30_000


class Bench:
    """Runs cases through one interface. Networks, and the fits that cases build on, are made once and not timed."""

    def __init__(self, interface, scratch):
        self.interface, self._scratch, self._setting = interface, scratch, cache(self._upload)

    def prepared(self, name, shape="plain", n_nodes=USUAL):
        """A function that runs the case."""
        case = CASES[name]
        setting = self._setting(shape, 0 if shape in REAL else n_nodes // case.shrink, case.n_waves, case.directed)
        return partial(self.interface.run, case.kind, **case.spec(setting))

    def _upload(self, shape, n_nodes, n_waves, directed):
        if shape in REAL:
            data, terms, blocks = REAL[shape], 'nodematch("group")', "group"
        else:
            wanted = replace(SHAPES[shape], directed=True) if directed else SHAPES[shape]
            data = wanted.data(self._scratch / f"{shape}-{n_nodes}-{n_waves}-{directed}", n_nodes, n_waves)
            terms, blocks = SHAPES[shape].terms, "truth"
        network = self.interface.upload(data.folder / "edges.csv", data.folder / "nodes.csv", data.directed)
        fit = cache(lambda name: self.interface.run(CASES[name].kind, **CASES[name].spec(setting)))
        setting = Setting(network, terms, blocks, len(set(data.attribute(blocks))), data.directed, fit)
        return setting


def kinds(scratch):
    with serving_nothing() as service:
        benches = [Bench(interface, scratch) for interface in every_interface(service)]
        for name, case in CASES.items():
            http, *others = (timed(bench.prepared(name)).seconds for bench in benches)
            large = watched(service, benches[0].prepared(name, n_nodes=10 * USUAL))
            grown = brief(large.seconds), f"{large.seconds / http:.0f}x", f"{large.memory / 1e9:.1f}"
            yield f"`{name}`", f"{USUAL // case.shrink:,}", *map(brief, (http, *others)), *grown


def shapes(scratch):
    with serving_nothing(max_job_seconds=PATIENCE) as service:
        bench = Bench(Http(service), scratch)

        def seconds(name, shape):
            if shape in REAL and (CASES[name].n_waves > 1 or CASES[name].shrink > 10):
                return ""
            try:
                return brief(timed(bench.prepared(name, shape)).seconds)
            except JobError as error:
                return f"over {PATIENCE}" if error.job["error"]["cause"] == "time_limit" else "fails"
            except ServiceError:
                return "refused"

        for name in CASES:
            yield f"`{name}`", *(seconds(name, shape) for shape in OTHER_SHAPES)


def growth(scratch):
    """Each shape has a service of its own, so that the memory is its own."""
    for shape in SHAPES:
        with serving_nothing() as service:
            bench, idle = Bench(Http(service), scratch), watched(service, lambda: None).memory
            small, large = (watched(service, bench.prepared("hergm", shape, size)) for size in (USUAL, 10 * USUAL))
        added = [f"{(run.memory - idle) / 1e6:,.0f}" for run in (small, large)]
        yield shape, brief(small.seconds), brief(large.seconds), f"{large.seconds / small.seconds:.0f}x", *added


def outputs(scratch):
    with serving_nothing() as service:
        benches, seen = [Bench(interface, scratch) for interface in every_interface(service)], set()
        http = benches[0].interface
        for name in CASES:
            job = benches[0].prepared(name)()
            result = http.client.wait_for_json(job)
            tables = [
                scratch / f"{table}.{end}" for table in result["tables"] for end in ("csv", "json", "parquet", "xlsx")
            ]
            plots = [scratch / f"{plot}.{end}" for plot in result["plots"] for end in ("svg", "png", "pdf")]
            if not (files := tables + plots) or (key := (CASES[name].kind, *files)) in seen:
                continue
            seen.add(key)
            each = {file: timed(partial(http.save, job, [file])).seconds for file in files}
            slowest = [max(some, key=each.get, default=None) for some in (tables, plots)]
            jobs = job, benches[2].prepared(name)()
            others = [
                timed(partial(b.interface.save, its, files)).seconds for b, its in zip(benches[1:], jobs, strict=True)
            ]
            named = (f"{file.name} {brief(each[file])}" if file else "" for file in slowest)
            yield f"`{name}`", str(len(files)), *map(brief, (sum(each.values()), *others)), *named


def uploads(scratch):
    with serving_nothing() as service:
        interfaces, path = every_interface(service), scratch / "network"
        for name, write in WRITERS.items():
            if name == "statnet" and not shutil.which("Rscript"):
                continue
            times = []
            for n_ties, chosen in ((UPLOADED_TIES, interfaces), (10 * UPLOADED_TIES, interfaces[:1])):
                # A matrix has a cell for each pair, so its nodes grow as the root of its size.
                n_nodes = int(3 * n_ties**0.5) if name == "matrix" else n_ties // 6
                ends = np.random.default_rng(1).integers(0, n_nodes, (2, n_ties))
                write(Network.from_ties(n_nodes, *ends, directed=True), path)
                times += [timed(partial(each.upload, path, None, True), repeats=3).seconds for each in chosen]
            yield name, *map(brief, times), f"{times[-1] / times[0]:.0f}x"


def starts(scratch):
    with Service(cache_dir=scratch / "kernels") as service:
        for what in ("the first start, which compiles", "a later start"):
            service.kill()
            yield what, brief(timed(service.serve).seconds)
        for interface in every_interface(service):
            (edges := scratch / "tie.csv").write_text("source,target\n1,2\n")
            job = partial(interface.run, "statistics", network_id=interface.upload(edges, None, False), formula="edges")
            yield f"a trivial job: {interface.name}", brief(timed(job, repeats=21).seconds)


def threads(scratch):
    """In the library, which reads the number of threads at each call."""
    bench, most = Bench(Library(), scratch), thread_count()
    for name, n_nodes in LARGE.items():
        run, runs = bench.prepared(name, n_nodes=n_nodes), []
        for count in (1, most):
            os.environ["BLOCKFIT_THREADS"] = str(count)
            runs.append(timed(run, repeats=2, summary=min))
        one, all_of_them = runs
        same = "yes" if one.outcome.result == all_of_them.outcome.result else "no"
        size = f"{n_nodes // CASES[name].shrink:,}"
        yield f"`{name}`", size, brief(one.seconds), f"{one.seconds / all_of_them.seconds:.2f}x on {most}", same


OTHER_SHAPES = [*(name for name, shape in SHAPES.items() if shape is not PLAIN), *REAL]
LARGE = {"hergm": 1_000_000, "ergm, MLE": 30_000, "gof": 100_000, "mmsb": 100_000}
LARGE |= {"ard_mmsb": 300_000, "null_test": 100_000, "tergm": 200_000, "saom": 50_000}
_INTERFACES = Http.name, CommandLine.name, Library.name
ROWS = {
    "kinds": Row(("job", "nodes", *_INTERFACES, "10x the nodes", "growth", "peak GB"), kinds),
    "shapes": Row(("job", *OTHER_SHAPES), shapes),
    "growth": Row(("shape", "usual", "10x", "growth", "added MB", "at 10x"), growth),
    "outputs": Row(("job", "files", *_INTERFACES, "slowest table", "slowest plot"), outputs),
    "uploads": Row(("format", *_INTERFACES, "10x the ties", "growth"), uploads),
    "starts": Row(("what", "seconds"), starts),
    "threads": Row(("job", "nodes", "one thread", "gain", "same result"), threads),
}
