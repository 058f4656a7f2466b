import {
  listAt,
  metadataOf,
  objectAt,
  stringifyJson,
  textAt,
  valueAt,
  type Json,
  type JsonObject,
} from '@belay/core';

/** Where two runs of one workflow differ in their nodes' names, types, phases or outputs, as `what: ours / theirs`. */
export function differences(ours: JsonObject | undefined, theirs: JsonObject | undefined): string[] {
  const [here, there] = [comparedFields(ours), comparedFields(theirs)];
  return [...new Set([...here.keys(), ...there.keys()])]
    .filter((key) => here.get(key) !== there.get(key))
    .map((key) => `${key}: ${here.get(key) ?? 'none'} / ${there.get(key) ?? 'none'}`);
}

/** The workflow's own name is random, so it is written as `WF`. */
function comparedFields(workflow: JsonObject | undefined): Map<string, string> {
  const own = metadataOf(workflow).name ?? 'WF';
  const outputsOf = (name: string, outputs: Json | undefined): [string, Json | undefined][] => [
    [`${name} result`, valueAt(outputs, 'result')],
    [`${name} exit code`, valueAt(outputs, 'exitCode')],
    ...listAt(outputs, 'parameters').map((testCase): [string, Json | undefined] => [
      `${name} output ${textAt(testCase, 'name')}`,
      valueAt(testCase, 'value'),
    ]),
  ];
  const fields: [string, Json | undefined][] = [
    ['phase', valueAt(workflow, 'status', 'phase')],
    ...outputsOf('global', valueAt(workflow, 'status', 'outputs')),
  ];
  for (const node of Object.values(objectAt(workflow, 'status', 'nodes') ?? {})) {
    const name = textAt(node, 'name') ?? '';
    fields.push(
      [name, `${textAt(node, 'type')} ${textAt(node, 'phase')}`],
      ...outputsOf(name, valueAt(node, 'outputs')),
    );
  }
  return new Map(
    fields.flatMap(([key, value]) =>
      value === undefined ? [] : [[key.replaceAll(own, 'WF'), stringifyJson(value).replaceAll(own, 'WF')]],
    ),
  );
}
