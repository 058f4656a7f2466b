import { listAt, textAt } from '@belay/core';
import {
  argoFlagsTaken,
  argoFlagsWithoutEffect,
  choicesOfFlag,
  flagNameOf,
  variableOfFlag,
} from '@belay/reconciler';
import { describeObject, type Finding } from '../finding.ts';
import type { ArgoController } from '../survey/deployment.ts';

const taken = argoFlagsTaken.map(flagNameOf);
const withoutEffect = argoFlagsWithoutEffect.map(flagNameOf);
/** With these, Argo runs the workflows of some other cluster than the one that was read. */
const otherCluster = ['kubeconfig', 'context', 'cluster', 'server'];

/** Variables that mean the same to Belay, and need no file. */
export const sharedVariables: RegExp = /^(TZ|(HTTPS?|NO)_PROXY|(https?|no)_proxy)$/;
const fileVariables = /^(SSL_CERT_(FILE|DIR)|PGSSL(ROOTCERT|CERT|KEY))$/;
const electionVariables = /^LEADER_ELECTION_(IDENTITY|DISABLE)$/;

/** The flags and the variables of Argo's controller. No value is repeated, since one may be a credential. */
export function checkFlags(controller: ArgoController, isInPlace: boolean): Finding[] {
  const { deployment, container, flags, env } = controller;
  const findings: Finding[] = [];
  const add = (
    severity: Finding['severity'],
    names: readonly string[],
    message: string,
    remedy: string,
  ): void => {
    if (names.length > 0)
      findings.push({
        severity,
        topic: 'flag',
        object: describeObject(deployment),
        message: `${names.join(', ')} ${message}`,
        remedy,
      });
  };
  const given = (holds: (name: string) => boolean): string[] =>
    [...flags.keys()].filter(holds).map((name) => `--${name}`);
  const variables = (holds: (name: string) => boolean): string[] => [...env.keys()].filter(holds);
  const isFlag = (variable: string, names: readonly string[]): boolean =>
    names.some((name) => variableOfFlag(name) === variable);

  add(
    'error',
    [...given((name) => otherCluster.includes(name)), ...variables((name) => name === 'KUBECONFIG')],
    'may point it at another cluster than this one',
    'Move this controller by hand: nothing is known of that cluster.',
  );
  add(
    'error',
    [
      ...given((name) => taken.includes(name) && /\$\(.*\)/.test(flags.get(name) ?? '')),
      ...variables((name) => isFlag(name, taken) && env.get(name) === undefined),
    ],
    'has a value that the check cannot read',
    'Write the value into the Deployment.',
  );
  add(
    isInPlace ? 'error' : 'warning',
    given((name) => ![...taken, ...withoutEffect, ...otherCluster].includes(name)),
    'is not taken by Belay',
    "Remove it before you change the image: Belay does not start with it. The chart's values leave it out.",
  );
  add(
    'warning',
    given((name) => withoutEffect.includes(name)),
    'will have no effect',
    'Nothing is needed: Belay has no pools of workers and logs JSON, and a template that needs a plugin is reported by itself.',
  );
  add(
    'warning',
    variables(
      (name) =>
        ![sharedVariables, fileVariables, electionVariables, /^KUBECONFIG$/].some((known) =>
          known.test(name),
        ) && !isFlag(name, [...taken, ...withoutEffect]),
    ),
    'will have no effect',
    'Check that no workflow relies on what it makes Argo do.',
  );
  if (!isInPlace)
    add(
      'warning',
      variables((name) => fileVariables.test(name)),
      "names a file that the chart's pods will not have",
      "For the archive's authority, set archive.caSecret. Otherwise build the file into the image.",
    );
  for (const [name, value] of flags) {
    const choices = choicesOfFlag(name);
    if (choices?.includes(value) === false)
      add(
        'error',
        [`--${name}`],
        'has a value that Belay does not take',
        `Choose among ${choices.join(', ')}.`,
      );
  }
  const secrets = listAt(container, 'envFrom').flatMap((source) => textAt(source, 'secretRef', 'name') ?? []);
  add(
    'warning',
    secrets.map((name) => `the Secret ${name}`),
    'gives it variables, and the check reads no Secret',
    'See whether any starts with ARGO_, and if so write it into the Deployment.',
  );
  return findings;
}
