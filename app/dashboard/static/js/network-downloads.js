import { h } from "./dom.js";
import { downloadLink } from "./widgets.js";

const FORMATS = { csv: "CSV", graphml: "GraphML", pajek: "Pajek", parquet: "Parquet" };

export function networkDownloads(what, id, options = {}) {
  const links = Object.entries(FORMATS).map(([format, text]) => {
    const path = `/v1/networks/${id}/download?${new URLSearchParams({ format, ...options })}`;
    return downloadLink(text, path, format === "graphml" ? "network.graphml" : `network.${format}.zip`);
  });
  return h("p.links", h("span", `${what}:`), links);
}
