import { isError, metadataOf, type JsonObject } from '@belay/core';
import { checkDefinitions } from './checks/definitions.ts';
import { checkEventBindings } from './checks/events.ts';
import { checkFlags } from './checks/flags.ts';
import { ManifestChecker } from './checks/manifests.ts';
import { checkRights } from './checks/rights.ts';
import { checkRepositories } from './checks/settings.ts';
import { checkWorkflowStates } from './checks/workflows.ts';
import type { Finding } from './finding.ts';
import type { Survey } from './survey/survey.ts';
import { chartValues } from './values.ts';

export interface Report {
  /** Whether no finding is an error. */
  readonly ready: boolean;
  readonly controller:
    | {
        readonly deployment: string;
        /** Where its settings are, and so where the chart is to be installed. */
        readonly namespace: string;
        readonly instanceId: string | undefined;
        readonly watchedNamespace: string | undefined;
      }
    | undefined;
  readonly checked: Readonly<Record<'templates' | 'cronWorkflows' | 'workflows', number>>;
  /** Errors come first. */
  readonly findings: readonly Finding[];
  /** Undefined if the controller or its settings could not be read. */
  readonly values: JsonObject | undefined;
}

/** Judges a survey. It does no I/O. */
export async function assess(survey: Survey): Promise<Report> {
  const { controller, settings, watched, isInPlace, cronWorkflows, workflows } = survey;
  const templates = [...survey.templates, ...(watched ? [] : survey.clusterTemplates)];
  const found = [
    survey.unchecked,
    controller ? checkFlags(controller, isInPlace) : [],
    settings?.findings ?? [],
    survey.repositories.flatMap(checkRepositories),
    controller ? checkRights(controller, survey.deniedRights, isInPlace) : [],
    checkDefinitions(survey.definition, survey.missingKinds),
    checkEventBindings(survey.eventBindings),
  ];
  const manifests = new ManifestChecker(survey);
  for (const template of templates) found.push(await manifests.template(template));
  for (const cron of cronWorkflows) found.push(await manifests.cronWorkflow(cron));
  for (const workflow of workflows.waiting) found.push(await manifests.waitingWorkflow(workflow));
  found.push(checkWorkflowStates(workflows));
  for (const workflow of workflows.lastRuns) found.push(await manifests.lastRun(workflow));

  const findings = found.flat();
  return {
    ready: !findings.some(isError),
    controller: controller && {
      deployment: metadataOf(controller.deployment).name ?? '',
      namespace: controller.ownNamespace,
      instanceId: settings?.instanceId,
      watchedNamespace: watched,
    },
    checked: { templates: templates.length, cronWorkflows: cronWorkflows.length, workflows: workflows.count },
    findings: [...findings.filter(isError), ...findings.filter((finding) => !isError(finding))],
    values: controller && settings && chartValues(controller, settings, watched),
  };
}
