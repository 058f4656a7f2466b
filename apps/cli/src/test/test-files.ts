// Reads test files, and the files that they name.
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { BelayError, errorAt, metadataOf, readTextFile, textAt } from '@belay/core';
import { readTestSuite, testKind, type TestSuite } from '@belay/workflow/testing';
import { inFileOrder, type Diagnostic } from '../workflows/diagnostic.ts';
import { filesIn, isForeign, readManifests, type Manifest, type ManifestFile } from '../workflows/files.ts';

export interface LoadedSuite {
  readonly file: string;
  readonly manifest: Manifest;
  readonly suite: TestSuite;
  /** The objects in its `files`, and those beside it in its own file. */
  readonly objects: readonly Manifest[];
}

/** Whether it is meant as a test, even if its kind is misspelt. */
export function isTestManifest({ value }: Manifest): boolean {
  return (
    value.kind === testKind ||
    (value.tests !== undefined && /^belay\b/.test(textAt(value, 'apiVersion') ?? ''))
  );
}

/** The file, if it looks like a test file. One that cannot be parsed must not be passed over. */
export async function readIfTests(path: string): Promise<ManifestFile | undefined> {
  const text = await readTextFile(path).catch(() => undefined);
  const looksLikeTests =
    text === undefined
      ? /[._-]test\.\w+$/.test(path)
      : /^[\s{]*["']?kind\W+WorkflowTest\b/m.test(text) ||
        /"kind":"WorkflowTest"/.test(text) ||
        (/^apiVersion\W+belay\b/m.test(text) && /^tests:/m.test(text));
  return looksLikeTests ? readManifests(path) : undefined;
}

/** Reads each file once, so that all test files share one object for each workflow. */
export class SuiteLoader {
  readonly #files = new Map<string, Promise<ManifestFile>>();

  /** The suite is undefined if there is any diagnostic. */
  async load(
    manifest: Manifest,
    file: ManifestFile,
  ): Promise<{ loaded?: LoadedSuite; diagnostics: Diagnostic[] }> {
    const { suite, problems } = readTestSuite(manifest.value);
    if (suite === undefined) return { diagnostics: inFileOrder(problems.map(manifest.locate)) };
    const diagnostics: Diagnostic[] = [];
    const found = new Set(file.manifests.filter((other) => !isTestManifest(other)));
    for (const [index, written] of (suite.files ?? []).entries()) {
      try {
        const read = await this.#readAll(
          isAbsolute(written) ? written : join(dirname(file.name), written),
          file,
        );
        for (const object of read.flatMap(({ manifests }) => manifests)) found.add(object);
        diagnostics.push(...read.flatMap((each) => each.diagnostics));
      } catch (thrown) {
        diagnostics.push(manifest.locate(errorAt(['files', index], BelayError.from(thrown).message)));
      }
    }
    const objects = [...found];
    diagnostics.push(...unusable(objects));
    if (diagnostics.length === 0 && objects.every(({ value }) => value.kind === 'ConfigMap'))
      diagnostics.push(
        manifest.locate(errorAt(['files'], 'must name a file that holds the workflow to test')),
      );
    return diagnostics.length > 0
      ? { diagnostics }
      : { loaded: { file: file.name, manifest, suite, objects }, diagnostics };
  }

  /** A folder also holds values files and charts' templates, and only what a test can read is taken from it. */
  async #readAll(named: string, own: ManifestFile): Promise<ManifestFile[]> {
    const files: ManifestFile[] = [];
    for (const { path, isNamed } of await filesIn([named])) {
      if (resolve(path) === resolve(own.name)) continue;
      const file = await this.#read(path);
      const manifests = file.manifests.filter((each) => (isNamed ? !isTestManifest(each) : isRead(each)));
      files.push({ ...file, manifests, diagnostics: isNamed || file.mayBeOurs ? file.diagnostics : [] });
    }
    return files;
  }

  #read(path: string): Promise<ManifestFile> {
    const reading = this.#files.get(resolve(path)) ?? readManifests(path === '-' ? './-' : path);
    this.#files.set(resolve(path), reading);
    return reading;
  }
}

function isRead({ value }: Manifest): boolean {
  return /^(ConfigMap|(Cron)?Workflow|(Cluster)?WorkflowTemplate)$/.test(textAt(value, 'kind') ?? '');
}

/** Objects of other APIs may share a file with a workflow. A misspelt kind or a name that is given twice may not. */
function unusable(objects: readonly Manifest[]): Diagnostic[] {
  const seen = new Set<string>();
  return objects.flatMap((object) => {
    const [kind, { name }] = [textAt(object.value, 'kind'), metadataOf(object.value)];
    if (!isRead(object))
      return isForeign(object)
        ? []
        : object.locate(errorAt(['kind'], 'must be that of a workflow, a template or a ConfigMap'));
    const isRepeated = name !== undefined && seen.has(`${kind} ${name}`);
    seen.add(`${kind} ${name}`);
    return isRepeated
      ? object.locate(errorAt(['metadata', 'name'], `the ${kind} '${name}' is given twice. Remove one.`))
      : [];
  });
}
