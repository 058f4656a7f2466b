import {
  BelayError,
  errorAt,
  isError,
  listAt,
  objectAt,
  stringifyJson,
  textAt,
  warningAt,
  type JsonObject,
} from '@belay/core';
import { podValidators } from '@belay/runner';
import { lintDocument } from '@belay/workflow';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import type { CommonOptions } from '../options.ts';
import type { Terminal } from '../terminal.ts';
import { isTestManifest, readIfTests, SuiteLoader } from '../test/test-files.ts';
import { LocalObjects } from '../workflows/local-objects.ts';
import {
  counted,
  inFileOrder,
  showDiagnostics,
  summarize,
  type Diagnostic,
} from '../workflows/diagnostic.ts';
import {
  filesIn,
  isForeign,
  isPlanManifest,
  readManifests,
  type Manifest,
  type ManifestFile,
} from '../workflows/files.ts';
import { parametersOf, type ParameterOptions } from '../workflows/parameters.ts';
import { unusedParameters, withOverrides } from '../workflows/submission.ts';

export interface LintOptions extends CommonOptions, ParameterOptions {
  readonly strict: boolean;
}

export async function lint(paths: string[], options: LintOptions, terminal: Terminal): Promise<ExitStatus> {
  const parameters = await parametersOf(options);
  const files: ManifestFile[] = [];
  for (const { path, isNamed } of await filesIn(paths)) {
    const file = await readManifests(path);
    // A folder also holds values files and charts' templates, which are skipped without a message.
    if (isNamed || file.mayBeOurs || (await readIfTests(path))) files.push(file);
  }
  if (files.length === 0)
    throw new BelayError('Usage', 'there is no workflow and no plan there', {
      object: paths.join(', '),
      remedy: 'Check the path.',
    });
  const localObjects = new LocalObjects(files.flatMap(({ manifests }) => manifests));
  // A run that checks nothing must not pass.
  const isSkipped = (manifest: Manifest): boolean => isForeign(manifest) && !isPlanManifest(manifest);
  const skipProblem = files.some(({ manifests }) => !manifests.every(isSkipped)) ? warningAt : errorAt;
  const tests = new SuiteLoader();
  const check = async (manifest: Manifest, file: ManifestFile): Promise<Diagnostic[]> => {
    const { value, locate } = manifest;
    if (isTestManifest(manifest)) return (await tests.load(manifest, file)).diagnostics;
    if (isPlanManifest(manifest)) {
      const { readPlan, todosOf } = await import('@belay/upgrade-plan');
      const { plan, problems } = readPlan(value);
      return inFileOrder([...problems, ...todosOf(plan?.components ?? [])].map(locate));
    }
    if (isForeign(manifest)) {
      const message = `a ${textAt(value, 'kind')} is not a workflow or a plan, so it was not checked.`;
      return [locate(skipProblem(['kind'], message))];
    }
    // A linter cannot know where it will run, and under the controller a step can have a pod.
    const problems = await lintDocument(withParameters(value, parameters), {
      strict: options.strict,
      validators: podValidators,
      find: localObjects.finder(undefined, file.manifests),
    });
    return inFileOrder(problems.map(locate));
  };

  const found: (readonly Diagnostic[])[] = [];
  for (const file of files) {
    found.push(file.diagnostics);
    for (const manifest of file.manifests) found.push(await check(manifest, file));
  }
  if (parameters.size > 0) {
    const documents = files.flatMap(({ manifests }) => manifests.map(({ value }) => value));
    const declared = documents.flatMap((value) => listAt(runSpecOf(value), 'arguments', 'parameters'));
    const all = { spec: { arguments: { parameters: declared } } };
    for (const warning of unusedParameters(all, stringifyJson(documents), { parameters }))
      terminal.warning(warning);
  }
  // A broken file may be named by several test files too.
  const problems = [...new Map(found.flat().map((problem) => [stringifyJson(problem), problem])).values()];
  const valid = !problems.some(isError);
  showDiagnostics(problems, terminal);
  if (options.output === 'json') terminal.json({ valid, problems });
  else terminal.result([`Checked ${counted(files.length, 'file')}: ${summarize(problems)}.`]);
  return valid ? exitStatus.done : exitStatus.failed;
}

function runSpecOf(document: JsonObject): JsonObject | undefined {
  return document.kind === 'CronWorkflow'
    ? objectAt(document, 'spec', 'workflowSpec')
    : objectAt(document, 'spec');
}

/** The document as it would be if it were submitted with these parameters. */
function withParameters(document: JsonObject, parameters: ReadonlyMap<string, string>): JsonObject {
  const own = runSpecOf(document);
  if (own === undefined) return document;
  const { spec } = withOverrides({ spec: own }, { parameters, entrypoint: undefined });
  const isCron = document.kind === 'CronWorkflow';
  return { ...document, spec: isCron ? { ...objectAt(document, 'spec'), workflowSpec: spec } : spec };
}
