// Chooses the workflow that a test runs from the test's files, and reads it as `belay run` would.
import {
  BelayError,
  didYouMean,
  isError,
  listAt,
  metadataOf,
  objectAt,
  stringifyJson,
  textAt,
  type FieldPath,
  type JsonObject,
} from '@belay/core';
import type { StepValidators } from '../check/context.ts';
import { withFields } from '../edits/stored.ts';
import { withParameters } from '../edits/parameters.ts';
import { submitted } from '../edits/submit.ts';
import type { TemplateFinder } from '../read/import-templates.ts';
import { templateKinds } from '../read/lint.ts';
import { readWorkflow } from '../read/read-workflow.ts';
import type { Workflow } from '../spec/schema.ts';
import { timestamp } from '../status/timestamp.ts';
import { listed, TestAborted } from './failure.ts';
import type { Test } from './schema.ts';

export interface Subject {
  readonly workflow: Workflow;
  readonly source: JsonObject;
  /** The document in which its own templates are written. */
  readonly owner: JsonObject;
}

const runnableKinds: readonly string[] = ['Workflow', 'CronWorkflow'];

export function startTimeOf({ startTime = '2030-01-01T00:00:00Z' }: Test): number {
  return Date.parse(startTime);
}

/** The objects in the files of one test file. */
export class TestObjects {
  readonly configMaps: ReadonlyMap<string, JsonObject>;
  /** Workflows, CronWorkflows and both kinds of template. */
  readonly workflows: readonly JsonObject[];
  readonly #validators: StepValidators;
  readonly #read = new Map<string, Subject>();

  constructor(documents: readonly JsonObject[], validators: StepValidators) {
    const ofKinds = (kinds: readonly string[]): JsonObject[] =>
      documents.filter((document) => kinds.includes(textAt(document, 'kind') ?? ''));
    this.configMaps = new Map(ofKinds(['ConfigMap']).map((document) => [nameOf(document), document]));
    this.workflows = ofKinds([...runnableKinds, ...templateKinds]);
    this.#validators = validators;
  }

  readonly find: TemplateFinder = async ({ name, clusterScope }) => this.template(name, clusterScope);

  template(name: string, clusterScope = false): JsonObject | undefined {
    const kind = clusterScope ? 'ClusterWorkflowTemplate' : 'WorkflowTemplate';
    return this.workflows.find((document) => document.kind === kind && nameOf(document) === name);
  }

  /** Rejects with `TestAborted` if there is no one valid workflow for the test at `at`. */
  async subjectOf(test: Test, at: FieldPath): Promise<Subject> {
    const { parameters = {} } = test;
    // Checking a workflow costs as much as running it, and only a value's tags and its `enum` bear on the check.
    const checked = Object.entries(parameters).map(([name, value]) => [name, value.includes('{{') && value]);
    const key = JSON.stringify([test.workflow, test.entrypoint, test.namespace, test.startTime, checked]);
    const known = this.#read.get(key);
    const subject = (known && withValues(known, parameters)) ?? (await this.#readSubject(test, at));
    this.#read.set(key, subject);
    return subject;
  }

  #choose({ workflow: name }: Test, at: FieldPath): JsonObject {
    const named = this.workflows.filter(
      (document) =>
        name === undefined ||
        [nameOf(document), `${textAt(document, 'kind')}/${nameOf(document)}`].includes(name),
    );
    const [chosen, other] =
      [
        named.filter((document) => runnableKinds.includes(textAt(document, 'kind') ?? '')),
        named.filter((document) => textAt(document, 'spec', 'entrypoint')),
      ].find((candidates) => candidates.length > 0) ?? named;
    if (chosen !== undefined && other === undefined) return chosen;
    const names = listed(this.workflows.map(nameOf));
    const message = chosen
      ? `the files hold several workflows that this could run. Give it one of them as 'workflow': ${names}.`
      : `the files hold no workflow${name ? ` '${name}'` : ''}${names && `, only: ${names}`}`;
    throw new TestAborted({ path: [...at, 'workflow'], message });
  }

  async #readSubject(test: Test, at: FieldPath): Promise<Subject> {
    const source = this.#choose(test, at);
    const options = { strict: true, aboutToRun: true, validators: this.#validators, find: this.find };
    const { workflow, problems } = await readWorkflow(submissionOf(source, test), options);
    if (workflow === undefined) {
      const spec = source.kind === 'CronWorkflow' ? ['spec', 'workflowSpec'] : ['spec'];
      const failures = problems.filter(isError).map(({ path, message }) => {
        if (test.entrypoint && path[1] === 'entrypoint') return { path: [...at, 'entrypoint'], message };
        return { document: source, path: path[0] === 'spec' ? [...spec, ...path.slice(1)] : path, message };
      });
      throw new TestAborted(...failures);
    }
    const reference = workflow.spec.workflowTemplateRef;
    const owner = (reference && this.template(reference.name, reference.clusterScope)) ?? source;
    checkParameters(test, workflow, [source, owner], at);
    // A test stands in for whoever would resume it.
    return { workflow: { ...workflow, spec: { ...workflow.spec, suspend: undefined } }, source, owner };
  }
}

/** Undefined if a value is not one that its parameter allows. */
function withValues(subject: Subject, values: Readonly<Record<string, string>>): Subject | undefined {
  const { spec } = subject.workflow;
  const parameters = spec.arguments?.parameters?.map((parameter) =>
    Object.hasOwn(values, parameter.name) ? { ...parameter, value: values[parameter.name] } : parameter,
  );
  if (
    parameters?.some(({ value, enum: choices }) => value !== undefined && choices && !choices.includes(value))
  )
    return undefined;
  return {
    ...subject,
    workflow: { ...subject.workflow, spec: { ...spec, arguments: { ...spec.arguments, parameters } } },
  };
}

function nameOf(document: JsonObject): string {
  const { name, generateName = '' } = metadataOf(document);
  return name || generateName.replace(/-$/, '');
}

export function specOf(document: JsonObject): JsonObject | undefined {
  return objectAt(document, 'spec', 'workflowSpec') ?? objectAt(document, 'spec');
}

/** A template's spec stays in place, so that its problems have their lines. */
function submissionOf(source: JsonObject, test: Test): JsonObject {
  const now = startTimeOf(test);
  const { name, generateName, namespace } = metadataOf(source);
  const metadata = {
    name:
      source.kind === 'Workflow' && name
        ? name
        : `${name ? `${name.slice(0, 58)}-` : (generateName ?? '')}test`,
    namespace: test.namespace ?? (namespace || 'default'),
    uid: '00000000-0000-4000-8000-000000000000',
    creationTimestamp: timestamp(now),
  };
  const parameters = Object.entries(test.parameters ?? {}).map(([key, value]) => `${key}=${value}`);
  try {
    const document =
      source.kind === 'CronWorkflow' ? submitted(source, now) : { ...source, kind: 'Workflow' };
    const spec = test.entrypoint ? { entrypoint: test.entrypoint } : {};
    return withFields(withParameters(document, parameters), { metadata, spec });
  } catch (thrown) {
    throw new TestAborted({ document: source, path: ['spec'], message: BelayError.from(thrown).message });
  }
}

/** A parameter that nothing declares or mentions is a misspelling. */
function checkParameters(
  { parameters = {} }: Test,
  workflow: Workflow,
  written: JsonObject[],
  at: FieldPath,
): void {
  const { templates, entrypoint } = workflow.spec;
  const inputs = templates?.find(({ name }) => name === entrypoint)?.inputs?.parameters ?? [];
  const declared = [
    ...inputs,
    ...written.flatMap((each) => listAt(specOf(each), 'arguments', 'parameters')),
  ].flatMap((parameter) => textAt(parameter, 'name') ?? []);
  for (const name of Object.keys(parameters).filter((each) => !declared.includes(each))) {
    const mention = new RegExp(`workflow\\.parameters(\\.|\\[\\W+)${name.replace(/[^-\w]/g, '.')}(?![-\\w])`);
    if (mention.test(stringifyJson(workflow))) continue;
    const message = `the workflow has no parameter '${name}'. ${didYouMean(name, declared) ?? 'Remove it.'}`;
    throw new TestAborted({ path: [...at, 'parameters', name], message });
  }
}
