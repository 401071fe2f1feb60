"""The three ways to use Blockfit, behind the same methods. What `upload` and `run` return stands for an id."""

import json
from functools import partial

import blockfit
from blockfit.client import Client
from blockfit.export.spreadsheets import write_xlsx
from worker.kernels import load_kernels


class Http:
    name = "HTTP"

    def __init__(self, service):
        self.client = Client(service.url, service.token)

    def upload(self, edges, nodes, directed):
        return self.client.upload(edges, nodes, directed=directed)["id"]

    def run(self, kind, **spec):
        return self.client.wait_for_json(self.client.submit(kind, **spec)["id"])["id"]

    def save(self, job, files):
        """Tables and plots, each by its file's name."""
        for file in files:
            self.client.download(job, file)


class CommandLine:
    """Each call starts the command anew."""

    name = "command line"

    def __init__(self, service):
        self.service = service

    def upload(self, edges, nodes, directed):
        return self._call(
            "upload", edges, *["--nodes", nodes] * bool(nodes), "--directed" if directed else "--undirected"
        )["id"]

    def run(self, kind, **spec):
        fields = (f"{name}={value if isinstance(value, str) else json.dumps(value)}" for name, value in spec.items())
        return self._call("submit", kind, *fields)["id"]

    def save(self, job, files):
        self._call("download", job, *(file.name for file in files), "--to", files[0].parent, "--force")

    def _call(self, *arguments):
        done = self.service.command(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


class Library:
    """As warm as the service."""

    name = "library"

    def __init__(self):
        load_kernels()

    def upload(self, edges, nodes, directed):
        return blockfit.read_network(edges, nodes, directed=directed)

    def run(self, kind, **spec):
        return blockfit.analyse(kind, **spec)

    def save(self, job, files):
        for file in files:
            if file.suffix in (".svg", ".png", ".pdf"):
                job.plot(file.stem, file)
            else:
                table, format = job.tables[file.stem], file.suffix[1:]
                (partial(write_xlsx, table) if format == "xlsx" else getattr(table, f"write_{format}"))(file)


def every_interface(service):
    return Http(service), CommandLine(service), Library()
