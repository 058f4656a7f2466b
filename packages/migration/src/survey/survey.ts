import { BelayError, objectAt, type JsonObject, type KubeObject } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import { argoVersion, instanceSelector, repositoriesConfigMap } from '@belay/workflow';
import { rightsToReview } from '../checks/rights.ts';
import { reviewSettings, type ReviewedSettings } from '../checks/settings.ts';
import { describeObject, type Finding } from '../finding.ts';
import { configMapsOf, controllerContainerIn, readController, type ArgoController } from './deployment.ts';
import { ClusterReader, type Query, type Right } from './reader.ts';
import { WorkflowSample } from './workflows.ts';

export interface SurveyOptions {
  /** Where Argo's Deployment is. Without it, every namespace is searched. */
  readonly namespace?: string | undefined;
  readonly deployment?: string | undefined;
  /** Whether Belay is to run in Argo's Deployment and under its account, and not from the chart. */
  readonly isInPlace: boolean;
  readonly signal?: AbortSignal | undefined;
}

/** All that the checks need of a cluster. */
export interface Survey {
  readonly isInPlace: boolean;
  readonly controller: ArgoController | undefined;
  /** Undefined if they could not be read. */
  readonly settings: ReviewedSettings | undefined;
  /** Undefined means all. */
  readonly watched: string | undefined;
  readonly templates: readonly KubeObject[];
  /** A controller for one namespace is concerned only with those that are referred to. */
  readonly clusterTemplates: readonly KubeObject[];
  readonly eventBindings: readonly KubeObject[];
  readonly cronWorkflows: readonly KubeObject[];
  readonly workflows: Pick<WorkflowSample, 'count' | 'running' | 'waiting' | 'unreadable' | 'lastRuns'>;
  readonly repositories: readonly KubeObject[];
  /** The CRD of Workflows. */
  readonly definition: KubeObject | undefined;
  readonly missingKinds: ReadonlySet<string>;
  /** What Belay needs, and the account of Argo's controller may not do. */
  readonly deniedRights: readonly Right[];
  readonly unchecked: readonly Finding[];
}

export async function survey(client: KubeClient, options: SurveyOptions): Promise<Survey> {
  const { isInPlace } = options;
  const reader = new ClusterReader(client, options.signal);
  const controller = await findController(reader, options);
  const settings = controller && (await readSettings(reader, controller));
  const watched = controller ? (controller.watched ?? settings?.namespace) : options.namespace;

  const argo = (kind: string, more: Partial<Query> = {}): Query => ({
    apiVersion: argoVersion,
    kind,
    namespace: watched,
    ...more,
  });
  // Where the instance id is unknown, no workflow can be ruled out.
  const own = { labelSelector: settings && instanceSelector(settings.instanceId) };
  const templates = await reader.list(argo('WorkflowTemplate'));
  const clusterTemplates = await reader.list(
    argo('ClusterWorkflowTemplate', { namespace: undefined, severity: watched ? 'warning' : 'error' }),
  );
  const eventBindings = isInPlace
    ? []
    : await reader.list(argo('WorkflowEventBinding', { ...own, severity: 'warning' }));
  const cronWorkflows = await reader.list(argo('CronWorkflow', own));
  const workflows = new WorkflowSample();
  await reader.each(argo('Workflow', own), (workflow) => workflows.add(workflow));
  await reader.has(argoVersion, 'WorkflowTaskResult');

  const repositories: KubeObject[] = [];
  const fieldSelector = `metadata.name=${repositoriesConfigMap}`;
  for (const namespace of new Set([watched, watched && (controller?.ownNamespace ?? watched)]))
    await reader.each({ apiVersion: 'v1', kind: 'ConfigMap', namespace, fieldSelector }, (each) =>
      repositories.push(each),
    );
  const definitions = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    namespace: undefined,
    severity: 'warning',
  } as const;
  const definition = isInPlace ? undefined : await reader.find(definitions, 'workflows.argoproj.io');
  const deniedRights = controller
    ? await reader.denied(
        controller.account,
        rightsToReview(controller, settings, watched),
        isInPlace ? 'error' : 'warning',
      )
    : [];

  return {
    isInPlace,
    controller,
    settings,
    watched,
    templates,
    clusterTemplates,
    eventBindings,
    cronWorkflows,
    workflows,
    repositories,
    definition: typeof definition === 'object' ? definition : undefined,
    missingKinds: reader.missingKinds,
    deniedRights,
    unchecked: reader.unchecked,
  };
}

async function findController(
  reader: ClusterReader,
  { namespace, deployment: name }: SurveyOptions,
): Promise<ArgoController | undefined> {
  const found: [deployment: KubeObject, container: JsonObject][] = [];
  const query = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    namespace,
    fieldSelector: name && `metadata.name=${name}`,
  };
  const isAllowed = await reader.each(query, (deployment) => {
    const container = controllerContainerIn(deployment);
    if (container !== undefined) found.push([deployment, container]);
  });
  const [only, ...others] = found;
  if (others.length > 0)
    throw new BelayError(
      'Usage',
      `the cluster has several of Argo's controllers: ${found.map(([each]) => describeObject(each)).join(', ')}`,
      {
        remedy: 'Check one at a time, with -n and --deployment.',
      },
    );
  if (only === undefined) {
    reader.unchecked.push({
      severity: 'error',
      topic: 'unchecked',
      object: "Argo's controller",
      message: `its flags, settings and rights are not checked, because ${isAllowed ? 'no Deployment runs workflow-controller' : 'its Deployment was not read'}`,
      remedy: 'Check the context, and name its namespace with -n.',
    });
    return undefined;
  }
  const [deployment, container] = only;
  const configMaps = new Map<string, JsonObject | undefined>();
  for (const configMap of configMapsOf(container)) {
    const object = await reader.find(
      { apiVersion: 'v1', kind: 'ConfigMap', namespace: deployment.metadata.namespace },
      configMap,
    );
    configMaps.set(configMap, typeof object === 'object' ? object : undefined);
  }
  return readController(deployment, container, configMaps);
}

async function readSettings(
  reader: ClusterReader,
  { ownNamespace, configMap }: ArgoController,
): Promise<ReviewedSettings | undefined> {
  const found = await reader.find(
    { apiVersion: 'v1', kind: 'ConfigMap', namespace: ownNamespace },
    configMap,
  );
  const object = `ConfigMap ${ownNamespace}/${configMap}`;
  if (typeof found === 'object') return reviewSettings(objectAt(found, 'data') ?? {}, object);
  if (found === 'absent')
    reader.unchecked.push({
      severity: 'error',
      topic: 'setting',
      object,
      message: 'it does not exist, so neither controller would start',
      remedy: 'Create it, or fix --configmap.',
    });
  return undefined;
}
