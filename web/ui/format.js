// Numbers as src/analysis/units.c writes them.

/** @param {number} count */
export const formatCount = (count) => String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");

/** @type {(count: number, noun: string) => string} */
export const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(value: number, step: number, units: string[]) => string} */
function scaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= step;
  const decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[unit]}`.trim();
}

/** @param {number} nanoseconds */
export const formatDuration = (nanoseconds) => scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);

/** @type {(unit: string, weight: number) => string} */
export function formatWeight(unit, weight) {
  if (unit === "nanoseconds") return formatDuration(weight);
  if (unit === "bytes") return scaled(weight, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
  return weight < 1e6 ? formatCount(weight) : scaled(weight, 1000, ["", "k", "M", "G", "T"]);
}

/**
 * What is neither nothing nor everything never reads as either.
 * @param {number} share
 */
export function formatShare(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${Math.min(100 * share, share < 1 ? 99.9 : 100).toFixed(1)}%`;
}

/**
 * A moment, with the digits that tell apart moments `step` apart.
 * @type {(nanoseconds: number, step: number) => string}
 */
export function formatMoment(nanoseconds, step) {
  const decimals = Math.min(Math.max(9 - Math.floor(Math.log10(step) + 1e-9), 0), 9);
  return `${(nanoseconds / 1e9).toFixed(decimals)} s`;
}
