// Runs the real helmfile, so that its templates, environments and secrets mean what they mean to it.
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { BelayError, isJsonObject, parseYaml, type JsonObject } from '@belay/core';
import { runCommand } from '@belay/plan-components';

export interface HelmfileRequest {
  readonly file: string;
  readonly environment?: string | undefined;
  readonly selectors?: readonly string[] | undefined;
  /** As helmfile's own `--namespace`. */
  readonly namespace?: string | undefined;
  readonly kubeconfig?: string | undefined;
}

/** One helmfile, with its templates filled. */
export interface HelmfileState {
  readonly path: string;
  readonly state: JsonObject;
}

/** A run of `helm template` that helmfile asked for. */
export interface HelmCall {
  readonly folder: string;
  readonly args: readonly string[];
}

/**
 * Stands in for Helm, and notes the call that would render a release. Its values files are the very bytes that
 * Helm would get; `helmfile build` would turn a `no` in them into text. Any other call goes to the real Helm.
 */
const recorder = `#!/bin/sh
verb=$1
[ "$1" = --kube-context ] && verb=$3
for word; do [ "$word" = --output-dir ] && verb=; done
[ "$verb" = template ] || exec helm "$@"
printf '%s\\0' "$PWD" "$@" >"$(mktemp "$0-call.XXXXXX")"
`;

/** The states come in the order in which helmfile syncs them. Decrypted values stay in `scratch`. */
export async function runHelmfile(
  { file, environment, selectors = [], namespace, kubeconfig }: HelmfileRequest,
  scratch: string,
): Promise<{ states: HelmfileState[]; calls: HelmCall[] }> {
  const helm = join(scratch, 'helm');
  await writeFile(helm, recorder, { mode: 0o700 });
  const common = [
    `--file=${file}`,
    `--helm-binary=${helm}`,
    '--no-color',
    '--quiet',
    '--sequential-helmfiles',
    ...(environment ? [`--environment=${environment}`] : []),
    ...(namespace ? [`--namespace=${namespace}`] : []),
    ...selectors.map((selector) => `--selector=${selector}`),
  ];
  const env = {
    ...process.env,
    TMPDIR: scratch,
    HELMFILE_TEMPDIR: scratch,
    HELMFILE_DEBUG: 'false',
    ...(kubeconfig && { KUBECONFIG: resolve(kubeconfig) }),
  };
  const helmfile = async (...words: string[]): Promise<string> => {
    const result = await runCommand(['helmfile', ...common, ...words], { cwd: process.cwd(), env });
    if ('output' in result) return result.output;
    const remedy =
      'Check that helmfile is on the PATH, and that helmfile template works. Nothing was written.';
    throw new BelayError('InvalidManifest', `helmfile failed: ${result.failure}`, { object: file, remedy });
  };

  const states = statesIn(await helmfile('build'));
  await helmfile('template', '--skip-cleanup');
  const names = (await readdir(scratch)).filter((name) => name.startsWith('helm-call.'));
  const calls = names.map(async (name) => {
    const [folder = '', ...args] = (await readFile(join(scratch, name), 'utf8')).split('\0').slice(0, -1);
    return { folder, args };
  });
  return { states, calls: await Promise.all(calls) };
}

function statesIn(output: string): HelmfileState[] {
  return output
    .split(/^---\n# +Source: /m)
    .slice(1)
    .map((text) => {
      const lineEnd = text.indexOf('\n');
      const state = parseYaml(text.slice(lineEnd))[0]?.value;
      return { path: text.slice(0, lineEnd), state: isJsonObject(state) ? state : {} };
    });
}
