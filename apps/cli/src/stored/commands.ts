import { Option, type Command } from 'commander';
import { define } from '../define.ts';
import { collect, integer, nonEmpty, strictOption, time, withParameterOptions } from '../options.ts';
import type { ResumeOptions, RetryCommandOptions, StopOptions } from './actions.ts';
import type { GetOptions } from './get.ts';
import type { ListOptions } from './list.ts';
import type { LogsOptions } from './logs.ts';
import type { SubmitCommandOptions } from './submit.ts';
import { storedSummaries } from './summaries.ts';

const formats = ['yaml', 'name', 'wide'] as const;
const workflows = 'their names; @latest is the newest';

/** The commands for the Workflows that a controller runs. They take the flags of Argo's commands of the same names. */
export function defineStoredCommands(program: Command): void {
  const command = (name: keyof typeof storedSummaries): Command =>
    program
      .command(name)
      .description(storedSummaries[name])
      .option('--instance-id, --instanceid <id>', "the controller's instance id", nonEmpty);

  define<SubmitCommandOptions>(
    withWaiting(withParameterOptions(command('submit')))
      .argument('[file...]', 'YAML or JSON; - is standard input')
      .option('--from <kind/name>', 'make it from a template or a CronWorkflow in the cluster', nonEmpty)
      .option('--entrypoint <template>', 'start at this template', nonEmpty)
      .option('--name <name>', "the workflow's name", nonEmpty)
      .option('--generate-name <prefix>', 'the start of its name', nonEmpty)
      .option('-l, --labels <name=value,...>', 'add these labels; may be repeated', collect)
      .option('--serviceaccount <name>', 'run its steps as this service account', nonEmpty)
      .option('--priority <number>', 'higher goes first where workflows wait', integer)
      .option('--scheduled-time <time>', 'set workflow.scheduledTime, in RFC 3339', time)
      .addOption(dryRun('--dry-run', 'check it, and create nothing'))
      .addOption(dryRun('--server-dry-run', 'also have the API server check it'))
      .addOption(strictOption()),
    ['belay submit provision.yaml -p team=payments --watch', 'belay submit --from cronwf/backup -o name'],
    async () => (await import('./submit.ts')).submit,
    formats,
  );

  define<ListOptions>(
    withSelectors(command('list'))
      .option('-A, --all-namespaces', 'in every namespace')
      .option('--status <phase,...>', 'only those in these phases; may be repeated', collect)
      .addOption(new Option('--running', 'only those that have not finished').conflicts('completed'))
      .option('--completed', 'only those that have finished')
      .option('--resubmitted', 'only those that are copies of another')
      .option('--prefix <text>', 'only those whose names start so')
      .option('--since <duration>', 'only those created since then, such as 10m or 2d')
      .option('--older <duration>', 'only those that finished longer ago than that')
      .option('--chunk-size <count>', 'how many to ask for in one request', integer)
      .option('--no-headers', 'leave out the names of the columns'),
    ['belay list --running', 'belay list -A --status Failed,Error --since 1d'],
    async () => (await import('./list.ts')).list,
    formats,
  );

  define<GetOptions>(
    command('get')
      .argument('<workflow...>', workflows)
      .option('--watch', 'show its progress until it ends; exit 1 unless it succeeds')
      .addOption(new Option('--status <phase>', 'show only the steps in this phase').conflicts('watch'))
      .addOption(nodeSelector('show only these steps').conflicts('watch'))
      .option('--no-color', 'use no colour'),
    ['belay get @latest', 'belay get provision-x7k2p --watch'],
    async () => (await import('./get.ts')).get,
    [...formats, 'short'],
  );

  define<LogsOptions>(
    command('logs')
      .argument('<workflow>', 'its name; @latest is the newest')
      .argument('[pod]', "only this pod, by its name or its node's id")
      .option('-f, --follow', 'go on until the workflow ends')
      .option('-c, --container <name>', 'this container (default: main)', nonEmpty)
      .option('-l, --selector <labels>', 'only the pods with these labels', nonEmpty)
      .option('--grep <pattern>', 'only the lines that match')
      .option('--tail <count>', 'only the last lines of each pod', integer)
      .addOption(new Option('--since <duration>', 'only lines newer than that').conflicts('sinceTime'))
      .option('--since-time <time>', 'only lines after that, in RFC 3339', time)
      .option('--timestamps', 'start each line with its time')
      .option('-p, --previous', 'from before the container restarted')
      .option('--no-color', 'use no colour'),
    ['belay logs @latest --follow'],
    async () => (await import('./logs.ts')).logs,
  );

  define<RetryCommandOptions>(
    withWaiting(withSelectors(command('retry')))
      .argument('[workflow...]', workflows)
      .option('-p, --parameter <name=value>', 'change a workflow parameter; may be repeated', collect)
      .option('--restart-successful', 'also run the selected steps again, though they succeeded')
      .addOption(nodeSelector('with --restart-successful: those steps')),
    ['belay retry @latest --watch'],
    async () => (await import('./actions.ts')).retry,
    formats,
  );

  define<ResumeOptions>(
    withWaiting(command('resume'))
      .argument('<workflow...>', workflows)
      .addOption(nodeSelector('resume only these suspend steps')),
    ['belay resume release-x7k2p --node-field-selector displayName=approve'],
    async () => (await import('./actions.ts')).resume,
    formats,
  );

  define<StopOptions>(
    withWaiting(withSelectors(command('stop')))
      .argument('[workflow...]', workflows)
      .addOption(nodeSelector('fail only these suspend steps'))
      .option('--message <text>', 'with --node-field-selector: the reason to give them')
      .addOption(dryRun('--dry-run', 'say which would be stopped, and change nothing')),
    ['belay stop @latest --wait', 'belay stop -l team=payments --dry-run'],
    async () => (await import('./actions.ts')).stop,
    formats,
  );
}

function withWaiting(command: Command): Command {
  return command
    .option('-w, --wait', 'wait until it ends')
    .option('--watch', 'wait, and show its progress')
    .option('--log', "wait, and print its pods' logs");
}

function withSelectors(command: Command): Command {
  return command
    .option('-l, --selector <labels>', 'the workflows with these labels, such as team=payments', nonEmpty)
    .option(
      '--field-selector <fields>',
      'the workflows with these fields, such as metadata.name=a',
      nonEmpty,
    );
}

function nodeSelector(description: string): Option {
  return new Option(
    '--node-field-selector <fields>',
    `${description}, such as displayName=approve`,
  ).argParser(nonEmpty);
}

function dryRun(flag: string, description: string): Option {
  return new Option(flag, description).conflicts(['wait', 'watch', 'log']);
}
