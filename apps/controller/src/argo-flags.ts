// Running in the place of Argo's controller, in a Deployment that was written for it.
import { basename } from 'node:path';
import { messageOf } from '@belay/core';
import {
  argoConfigMap,
  argoFlagsTaken,
  argoFlagsWithoutEffect,
  argoProgram,
  flagNameOf,
  readGoBoolean,
  variableOfFlag,
} from '@belay/reconciler';
import { InvalidArgumentError, Option, type Command } from 'commander';

export { argoLeaseName } from '@belay/reconciler';

/** What Argo's flags say, beside those that Belay has under the same names. */
export interface ArgoOptions {
  readonly namespaced?: boolean;
  readonly managedNamespace?: string;
  readonly loglevel?: string;
}

/** Where Argo's manifests probe `/healthz`. */
export const argoHealthPort = 6060;

/** The image has the program under Argo's name too, and Argo's controller cannot be elected without that variable. */
export function standsInForArgo(program: string, env: NodeJS.ProcessEnv): boolean {
  return basename(program) === argoProgram || env.LEADER_ELECTION_IDENTITY !== undefined;
}

/** In Argo's place, this also gives the other flags Argo's defaults and variables. */
export function addArgoFlags(command: Command, env: NodeJS.ProcessEnv, isStandIn: boolean): void {
  const own = [
    new Option(
      '--namespaced [boolean]',
      "as in Argo: run only the workflows of the controller's namespace",
    ).argParser(booleanOf),
    new Option('--managed-namespace <name>', 'with --namespaced: run those of this namespace instead'),
    new Option('--loglevel <level>').choices(['debug', 'info', 'warn', 'error']).hideHelp(),
  ];
  for (const option of [...own, ...argoFlagsWithoutEffect.map((flag) => new Option(`--${flag}`).hideHelp())])
    command.addOption(option);
  if (!isStandIn) return;
  command.setOptionValueWithSource('configmap', argoConfigMap, 'default');
  command.setOptionValueWithSource('host', '0.0.0.0', 'default');
  if (env.LEADER_ELECTION_DISABLE === 'true')
    command.setOptionValueWithSource('leaderElection', false, 'default');
  const taken = argoFlagsTaken.map(flagNameOf);
  for (const option of command.options.filter((each) => taken.includes(each.name()))) {
    // Commander reads a variable only for an option that named it before it was added.
    const variable = variableOfFlag(option.name());
    const text = env[variable];
    if (!text) continue;
    try {
      command.setOptionValueWithSource(
        option.attributeName(),
        option.parseArg?.<unknown>(text, undefined) ?? text,
        'env',
      );
    } catch (error) {
      command.error(`error: ${variable} is invalid. ${messageOf(error)}`);
    }
  }
}

export function flagsWithoutEffect(command: Command): string[] {
  const names = argoFlagsWithoutEffect.map(flagNameOf);
  return command.options
    .filter(
      (option) =>
        names.includes(option.name()) && command.getOptionValue(option.attributeName()) !== undefined,
    )
    .map((option) => `--${option.name()}`);
}

function booleanOf(text: string): boolean {
  const value = readGoBoolean(text);
  if (value !== undefined) return value;
  throw new InvalidArgumentError('It must be true or false.');
}
