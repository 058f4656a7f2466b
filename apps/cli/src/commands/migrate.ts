import { readFile } from 'node:fs/promises';
import { BelayError, isError, systemCodeOf, type JsonObject } from '@belay/core';
import { assess, survey, type Finding, type Report } from '@belay/migration';
import { writeFile } from 'atomically';
import { connect } from '../cluster.ts';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import type { CommonOptions } from '../options.ts';
import type { Terminal } from '../terminal.ts';
import { counted, summarize } from '../workflows/diagnostic.ts';
import { toYaml } from '../yaml.ts';

export interface MigrateCheckOptions extends CommonOptions {
  readonly values?: string | undefined;
  readonly inPlace?: boolean | undefined;
  readonly deployment?: string | undefined;
}

const heading = '# Written by belay migrate check, which replaces this file. Put your own values in another.';

export async function check(
  _operands: string[],
  options: MigrateCheckOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const { namespace, deployment, values: path, inPlace: isInPlace = false } = options;
  if (path !== undefined) await expectReplaceable(path);
  await using cluster = await connect(options, terminal);
  const report = await assess(await survey(cluster.client, { namespace, deployment, isInPlace }));

  if (path !== undefined && report.values !== undefined) await writeValues(path, report.values);
  // The values stay out of the output, since a setting may hold a credential.
  if (options.output === 'json') terminal.json({ ...report, values: undefined });
  else terminal.result([...findingLines(report.findings), ...summaryLines(report, path)]);
  return report.ready ? exitStatus.done : exitStatus.failed;
}

async function expectReplaceable(path: string): Promise<void> {
  const text = await readFile(path, 'utf8').catch((cause: unknown) => {
    if (systemCodeOf(cause) === 'ENOENT') return '';
    throw new BelayError('UnreadableFile', `cannot be read (${systemCodeOf(cause)})`, {
      object: path,
      cause,
    });
  });
  if (text === '' || text.startsWith(heading)) return;
  throw new BelayError('Usage', 'it is not a file that this command wrote', {
    object: path,
    remedy: 'Name another.',
  });
}

async function writeValues(path: string, values: JsonObject): Promise<void> {
  await writeFile(path, `${heading}\n${toYaml(values)}`, { mode: 0o600 }).catch((cause: unknown) => {
    throw new BelayError('Usage', `cannot be written (${systemCodeOf(cause)})`, {
      object: path,
      remedy: 'Name another.',
      cause,
    });
  });
}

/** A remedy that several findings in a row share is given once. */
function findingLines(findings: readonly Finding[]): string[] {
  return findings.flatMap(({ severity, object, message, remedy }, index) => [
    `${severity}: ${object}: ${message}`,
    ...(findings[index + 1]?.remedy === remedy ? [] : [`  ${remedy}`, '']),
  ]);
}

function summaryLines({ controller, checked, findings, values }: Report, path: string | undefined): string[] {
  const { templates, cronWorkflows, workflows } = checked;
  const scope = controller && [
    `Argo's controller is ${controller.namespace}/${controller.deployment}.`,
    `It runs the workflows of ${controller.watchedNamespace ?? 'every namespace'}`,
    `that have ${controller.instanceId ? `the instance id ${controller.instanceId}` : 'no instance id'}.`,
  ];
  const objects = [
    counted(templates, 'template'),
    counted(cronWorkflows, 'CronWorkflow'),
    counted(workflows, 'workflow'),
  ];
  const written = values
    ? `Wrote the chart's values to ${path}.`
    : `Did not write ${path}, since the settings are unknown.`;
  return [
    ...(scope ? [scope.join(' ')] : []),
    ...(path === undefined ? [] : [written]),
    `Checked ${objects.join(', ')}: ${summarize(findings)}.`,
    findings.some(isError) ? 'Not ready to move.' : 'Ready to move.',
  ];
}
