import { BelayError, entriesOf, goJson, isJsonObject, parseYaml, readTextFile } from '@belay/core';
import { readParameters } from './submission.ts';

export interface ParameterOptions {
  readonly parameter?: readonly string[] | undefined;
  readonly parameterFile?: string | undefined;
}

/** Those of `--parameter-file`, and then those of `-p`, which go before them. */
export async function parametersOf({
  parameter = [],
  parameterFile,
}: ParameterOptions): Promise<Map<string, string>> {
  const given = readParameters(parameter);
  return parameterFile === undefined
    ? given
    : new Map([...(await readParameterFile(parameterFile)), ...given]);
}

/** As in Argo, a value that is not text becomes its JSON. */
async function readParameterFile(path: string): Promise<[string, string][]> {
  try {
    const [first, ...others] = parseYaml(await readTextFile(path));
    const values = first?.value ?? {};
    if (!isJsonObject(values) || others.length > 0)
      throw new BelayError('Usage', 'it is not one map of parameters', {
        remedy: 'Write a line NAME: VALUE for each.',
      });
    for (const { key, position } of first?.repeatedKeys ?? [])
      throw new BelayError('InvalidYaml', `the key '${key}' is written twice`, { position });
    return entriesOf(values).map(([name, value]) => [
      name,
      typeof value === 'string' ? value : goJson(value),
    ]);
  } catch (error) {
    throw BelayError.from(error).about(path);
  }
}
