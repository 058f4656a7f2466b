// Templates, CronWorkflows and Workflows, validated as the controller will validate them.
import {
  asKubeObject,
  describeProblem,
  errorAt,
  isError,
  listAt,
  metadataOf,
  objectAt,
  stringifyJson,
  textAt,
  type JsonObject,
  type KubeObject,
  type Problem,
} from '@belay/core';
import {
  assertAllowed,
  defaultConfig,
  RestrictionViolated,
  withDefaults,
  type Config,
} from '@belay/reconciler';
import { podValidators } from '@belay/runner';
import { lintDocument, readWorkflow, specOver, submitted, type TemplateFinder } from '@belay/workflow';
import { describeObject, type Finding } from '../finding.ts';
import type { Survey } from '../survey/survey.ts';

type Surroundings = Pick<Survey, 'templates' | 'clusterTemplates' | 'watched' | 'isInPlace' | 'settings'>;

const fix = 'Change it, or leave it to Argo with an instance id.';

export class ManifestChecker {
  readonly #templates: ReadonlyMap<string, KubeObject>;
  readonly #surroundings: Surroundings;
  readonly #config: Config;

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
    this.#config = surroundings.settings?.config ?? defaultConfig;
    this.#templates = new Map(
      [...surroundings.templates, ...surroundings.clusterTemplates].map((template) => [
        keyOf(template.metadata.namespace, template.metadata.name),
        template,
      ]),
    );
  }

  async template(template: KubeObject): Promise<Finding[]> {
    const spec = this.#overDefaults(objectAt(template, 'spec'));
    const problems = await this.#lint({ ...template, spec });
    return [...findingsOf(template, 'template', problems), ...this.#differences(template, 'template', spec)];
  }

  async cronWorkflow(cron: KubeObject): Promise<Finding[]> {
    const workflowSpec = this.#overDefaults(objectAt(cron, 'spec', 'workflowSpec'));
    const written = await this.#lint({ ...cron, spec: { ...objectAt(cron, 'spec'), workflowSpec } });
    // Nobody gives a scheduled run what it lacks, so what a linter only warns of may end each one.
    const ofRun = written.some(isError) ? [] : await this.#errorsOfRun(asKubeObject(submitted(cron, 0)));
    const placed = ofRun.map(({ path: [root, ...rest], message }) =>
      errorAt(root === 'spec' ? ['spec', 'workflowSpec', ...rest] : [], message),
    );
    return [
      ...findingsOf(cron, 'cronWorkflow', placed.length > 0 ? placed : written),
      ...this.#differences(cron, 'cronWorkflow', workflowSpec),
    ];
  }

  /** One that Belay would be the first to run. */
  async waitingWorkflow(workflow: KubeObject): Promise<Finding[]> {
    return findingsOf(workflow, 'workflow', await this.#errorsOfRun(workflow));
  }

  /** The workflow itself is over, so what it shows is only a warning. What is wrong with a template is reported there. */
  async lastRun(workflow: KubeObject): Promise<Finding[]> {
    const spec = objectAt(workflow, 'spec');
    const problems = spec?.workflowTemplateRef ? [] : (await this.#lint(workflow)).filter(isError);
    const remedy =
      'Argo ran this, and Belay would refuse it. Change the manifest wherever it is submitted from.';
    return [
      ...findingsOf(workflow, 'workflow', problems).map((finding): Finding => ({
        ...finding,
        severity: 'warning',
        remedy,
      })),
      ...this.#differences(workflow, 'workflow', spec),
    ];
  }

  #overDefaults(spec: JsonObject | undefined): JsonObject | undefined {
    const defaults = objectAt(this.#config.workflowDefaults, 'spec');
    return spec && defaults && !spec.workflowTemplateRef ? specOver(defaults, spec) : spec;
  }

  /** Which namespace's templates a ClusterWorkflowTemplate calls is known only when it runs. */
  #finderFor({ metadata }: KubeObject): TemplateFinder {
    return async ({ name, clusterScope }) =>
      clusterScope || metadata.namespace
        ? this.#templates.get(keyOf(clusterScope ? undefined : metadata.namespace, name))
        : undefined;
  }

  #lint(object: KubeObject): Promise<readonly Problem[]> {
    return lintDocument(
      { ...object, status: undefined },
      { strict: false, validators: podValidators, find: this.#finderFor(object) },
    );
  }

  async #errorsOfRun(given: KubeObject): Promise<Problem[]> {
    const workflow = withDefaults(given, this.#config.workflowDefaults);
    try {
      assertAllowed(workflow, this.#config);
    } catch (error) {
      if (error instanceof RestrictionViolated) return [errorAt([], error.message)];
      throw error;
    }
    const { problems } = await readWorkflow(
      { ...workflow, status: undefined },
      {
        strict: false,
        aboutToRun: true,
        validators: podValidators,
        find: this.#finderFor(workflow),
        defaults: objectAt(this.#config.workflowDefaults, 'spec'),
      },
    );
    return problems.filter(isError);
  }

  /** What is valid, but needs a right that the controller may not have. */
  #differences(object: KubeObject, topic: Finding['topic'], spec: JsonObject | undefined): Finding[] {
    const { watched, isInPlace } = this.#surroundings;
    const templates = listAt(spec, 'templates');
    const findings: Finding[] = [];
    const add = (message: string, remedy: string): unknown =>
      findings.push({ severity: 'warning', topic, object: describeObject(object), message, remedy });
    const pullSecrets = listAt(spec, 'imagePullSecrets').flatMap((secret) => textAt(secret, 'name') ?? []);
    const needsLookUp = templates.some((template) => {
      const container = objectAt(template, 'container') ?? objectAt(template, 'script');
      return (
        container &&
        listAt(container, 'command').length === 0 &&
        !this.#config.images.has(textAt(container, 'image') ?? '')
      );
    });
    if (!isInPlace && needsLookUp && pullSecrets.length > 0)
      add(
        "a step has no command, and the chart's controller may not read the pull Secrets to ask the image's registry for it",
        `Give the step a command, or add ${pullSecrets.join(', ')} to pullSecrets.names in the values.`,
      );
    if (templates.some((template) => objectAt(template, 'memoize')))
      add(
        "Belay keeps the cache of memoize in the workflow's namespace, and Argo in the controller's",
        isInPlace
          ? 'Let the controller create and patch configmaps there. Expect those steps to run once more.'
          : 'Expect those steps to run once more.',
      );
    if (
      !isInPlace &&
      watched &&
      metadataOf(object).namespace &&
      stringifyJson(spec ?? {}).includes('"clusterScope":true')
    )
      add(
        'it refers to a ClusterWorkflowTemplate, which a release for one namespace may not read',
        "Bind the chart's account to a ClusterRole that may get clusterworkflowtemplates.",
      );
    return findings;
  }
}

function keyOf(namespace: string | undefined, name: string | undefined): string {
  return `${namespace ?? ''}/${name}`;
}

function findingsOf(object: JsonObject, topic: Finding['topic'], problems: readonly Problem[]): Finding[] {
  return problems.map((problem) => ({
    severity: problem.severity,
    topic,
    object: describeObject(object),
    message: describeProblem(problem),
    remedy: isError(problem) ? fix : 'See whether that is meant.',
  }));
}
