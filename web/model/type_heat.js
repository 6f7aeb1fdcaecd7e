// A selection summed by type, field, source line and global variable.

/**
 * @import { Profile, TypeReport } from "./profile.js"
 * @import { Selection } from "./selection.js"
 * @typedef {{weight: number, kinds: number[]}} Heat `kinds` are loads, stores and atomics.
 */

/** @returns {Heat} */
const cold = () => ({ weight: 0, kinds: [0, 0, 0] });

/**
 * @param {Profile} profile
 * @param {Selection} selection
 * @param {TypeReport} report
 */
export function sumTypes({ samples }, { weights }, report) {
  const ofAccess = new Float64Array(report.accesses.length);
  for (let i = 0; i < weights.length; i++)
    if (weights[i]) ofAccess[samples.access[i]] += weights[i];

  const types = report.types.map((type) => ({
    ...type,
    ...cold(),
    fields: type.fields.map((field) => ({
      ...field,
      ...cold(),
      sites: field.sites.map((site) => ({ ...site, ...cold() })),
    })),
  }));
  const globals = report.globals.map((global) => ({ ...global, ...cold() }));
  const misses = report.misses.map((reason) => ({ reason, ...cold() }));
  report.accesses.forEach((access, id) => {
    const type = types[access.type];
    const field = type?.fields[access.field];
    const parts = [type, field, field?.sites[access.site], globals[access.global]];
    for (const heat of [...parts, misses[access.miss]].filter(Boolean)) {
      heat.weight += ofAccess[id];
      heat.kinds[access.kind] += ofAccess[id];
    }
  });
  return { types, globals, misses };
}
