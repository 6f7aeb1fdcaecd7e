// A selection summed by type, field, source line and global variable.

/**
 * @import { Profile } from "./profile.js"
 * @import { Selection } from "./selection.js"
 * @typedef {{weight: number, kinds: number[]}} Heat `kinds` are loads, stores and atomics.
 *
 * @typedef {{function: string, file: string, line: number}} Site
 * @typedef {{field: string | null, field_type: string | null, offset: number, size: number,
 *   bit_offset?: number, bit_size?: number}} Field A hole has no name.
 * @typedef {{name: string, keyword: string, module: string, file: string, line: number,
 *   size: number, layout: Field[], findings: string[]}} Type
 * @typedef {{name: string, type: string, module: string, thread_local: boolean}} Global
 * @typedef {{type: number, field: number, site: number, global: number, kind: number,
 *   miss: number}} Access What a sample touched, as indexes; -1 is none.
 * @typedef {{types: Type[], fields: (Field & {type_index: number, lines: Site[]})[],
 *   globals: Global[], accesses: Access[], misses: string[]}} TypeReport
 *   The document of `kiln types --json`, with the last two added.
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

  /** @type {(type: number, field: Field) => string} */
  const keyOf = (type, { offset, field }) => `${type} ${offset} ${field}`;
  const sites = new Map(
    report.fields.map((field) => [keyOf(field.type_index, field), field.lines]),
  );
  const types = report.types.map((type, index) => ({
    ...type,
    ...cold(),
    fields: type.layout.map((field) => ({
      ...field,
      ...cold(),
      sites: (sites.get(keyOf(index, field)) ?? []).map((site) => ({ ...site, ...cold() })),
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
