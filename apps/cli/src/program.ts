import { Command } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { defineCertsCommands } from './certs/commands.ts';
import type { DashboardOptions } from './commands/dashboard.ts';
import type { LintOptions } from './commands/lint.ts';
import type { MigrateCheckOptions } from './commands/migrate.ts';
import type { RunOptions } from './commands/run.ts';
import type { WaitOptions } from './commands/wait.ts';
import { defineCompletionCommands } from './completion/commands.ts';
import { define } from './define.ts';
import { defineHelmCommands } from './helm/commands.ts';
import { nonEmpty, origins, port, strictOption, withCommonOptions, withParameterOptions } from './options.ts';
import { definePlanCommands } from './plans/commands.ts';
import { defineReleaseCommands } from './releases/commands.ts';
import { storedSummaries } from './stored/summaries.ts';
import { defineTestCommand } from './test/commands.ts';

/** The commands and their options. Each one's code is loaded only when it runs, so that help is instant. */
export async function createProgram(args: readonly string[]): Promise<Command> {
  const program = new Command('belay')
    .description('Makes changes to a Kubernetes cluster finish.')
    .version(manifest.version, '--version', 'show the version')
    .enablePositionalOptions()
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .exitOverride()
    .showHelpAfterError('Add --help to see the usage.');

  define<RunOptions>(
    withParameterOptions(program.command('run'))
      .description('run an Argo Workflow from this machine; the cluster needs no controller and no CRD')
      .argument(
        '<file...>',
        'YAML or JSON: one Workflow or WorkflowTemplate, and any templates and ConfigMaps that it reads; - is standard input',
      )
      .option('--entrypoint <template>', 'start at this template')
      .option('--executor-image <image>', "Belay's executor image, for steps with outputs or artifacts")
      .option('--artifacts <folder>', 'keep artifacts there, and not in a repository')
      .option('--state <file>', 'save progress there, so that the same command continues after a crash')
      .option('--dry-run', 'show what each step would change, and change nothing')
      .option('--exit-code', 'with --dry-run: exit 1 if anything would change')
      .option('--sandbox', 'run against a throwaway control plane on this machine')
      .addOption(strictOption()),
    ['belay run provision.yaml -p team=payments', 'belay run provision.yaml --sandbox -o json'],
    async () => (await import('./commands/run.ts')).run,
  );

  define<WaitOptions>(
    program
      .command('wait')
      .description('wait until an object meets a condition')
      .argument('<type/name...>', 'the object, as kubectl names it')
      .requiredOption('--for <condition>', 'succeed when this holds: a selector, ready() or cel: EXPRESSION')
      .option('--fail-on <condition>', 'fail when this holds')
      .option('--timeout <duration>', 'fail after this long, such as 90s or 5m (default: never)')
      .option('--appear', 'if the object is not there yet, wait for it instead of failing'),
    [
      "belay wait deployment/web --for 'ready()' --timeout 5m",
      "belay wait job/migrate --for 'status.succeeded > 0' --fail-on 'status.failed > 2'",
    ],
    async () => (await import('./commands/wait.ts')).wait,
  );

  define<LintOptions>(
    withParameterOptions(program.command('lint'))
      .description('check workflows, their templates and plans without a cluster')
      .argument('<path...>', 'files of YAML or JSON, or folders of them; - is standard input')
      .addOption(strictOption()),
    ['belay lint workflows/'],
    async () => (await import('./commands/lint.ts')).lint,
  );
  defineTestCommand(program);

  // These have many options, which are declared only if one of them may be meant.
  if (args.some((word) => Object.hasOwn(storedSummaries, word)))
    (await import('./stored/commands.ts')).defineStoredCommands(program);
  else for (const [name, summary] of Object.entries(storedSummaries)) program.command(name).summary(summary);

  defineHelmCommands(program);
  definePlanCommands(program);
  defineReleaseCommands(program);
  defineCertsCommands(program);

  define<MigrateCheckOptions>(
    withCommonOptions(program.command('migrate').description('move a cluster from Argo to Belay'))
      .enablePositionalOptions()
      .command('check')
      .description("report what stands in the way of replacing Argo's controller; it changes nothing")
      .option('--values <file>', "write the chart's values there", nonEmpty)
      .option('--in-place', "check for a change of the image in Argo's Deployment, and not for the chart")
      .option('--deployment <name>', "Argo's controller, if the cluster or -n has several", nonEmpty),
    ['belay migrate check --values belay-values.yaml', 'belay migrate check -n argo --in-place'],
    async () => (await import('./commands/migrate.ts')).check,
  );

  define<DashboardOptions>(
    program
      .command('dashboard')
      .description('serve the dashboard and the API on this machine, with your kubeconfig')
      .option('--port <number>', 'the port on 127.0.0.1 (default: a free one)', port)
      .option('--instance-id <id>', 'show the workflows with this instance id (default: those with none)')
      .option(
        '--artifact-store <origin>',
        'a store that artifacts may be read from; may be repeated',
        origins,
      ),
    ['belay dashboard', 'belay dashboard -n payments --port 2746'],
    async () => (await import('./commands/dashboard.ts')).dashboard,
  );
  defineCompletionCommands(program);
  return withCommonOptions(program);
}
