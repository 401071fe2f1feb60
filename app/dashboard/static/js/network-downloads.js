import { h } from "./dom.js";
import { downloadLink } from "./widgets.js";

const FORMATS = { csv: "CSV", graphml: "GraphML", pajek: "Pajek", parquet: "Parquet" };

export function networkDownloads(what, network, options = {}) {
  const isTimed = network.tie_columns.some((name) => name !== "weight");
  const links = Object.entries(FORMATS)
    .filter(([format]) => format !== "pajek" || !isTimed)
    .map(([format, text]) =>
      downloadLink(text, `/v1/networks/${network.id}/download?${new URLSearchParams({ format, ...options })}`),
    );
  return h("p.links", h("span", `${what}:`), links);
}
