// Numbers, times and names in words.

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 1000 ? 3 : 0 });
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const inWords = (name) => name.replaceAll("_", " ");

export function moment(time) {
  return new Date(time).toLocaleString("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });
}

export function duration(seconds) {
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const isSurvey = (data) => "n_respondents" in data;

export function sizeOf(data) {
  if (isSurvey(data)) return `${counted(data.n_respondents, "respondent")}, ${counted(data.n_groups, "group")}`;
  const ties = counted(data.n_edges, `${data.directed ? "" : "un"}directed tie`);
  const waves = data.n_waves ? counted(data.n_waves, "wave") : data.tie_columns.includes("wave") && "waves";
  return [counted(data.n_nodes, "node"), ties, waves].filter(Boolean).join(", ");
}

/** Versions of a network have one name. A stored name may be blank. */
export function titleOf(data) {
  const version = data.earlier_versions?.length ? ` (version ${data.earlier_versions.length + 1})` : "";
  return (data.name.trim() || "Unnamed") + version;
}
