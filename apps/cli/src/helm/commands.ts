import type { Command } from 'commander';
import type { UpgradeOptions } from '../commands/upgrade.ts';
import { define } from '../define.ts';
import type { DiffOptions } from '../diff/diff.ts';
import { collect, single, withSeveralContexts } from '../options.ts';

export const staleAfter = [
  '--stale-after <duration>',
  "when a pending revision of another Helm's counts as dead; 0s also skips the check for running hooks (default: 15m)",
] as const;
export const allowDataLoss = [
  '--allow-data-loss',
  'let a rollback delete what holds data, such as a volume claim, a CRD or a generated password',
] as const;

export const environment = [
  '-e, --environment <name>',
  "which of the plan's environments (default: default)",
  single,
] as const;
const only = ['--only <name>', 'with --plan: only this component; may be repeated', collect] as const;
const wave = ['--wave <name>', "with a fleet's plan: only this wave; may be repeated", collect] as const;
const selector = [
  '--selector <labels>',
  'with --plan: only the components with these labels; may be repeated',
  collect,
] as const;

/** The command gets the words that Commander does not know, and reads Helm's flags from them. */
export const defineWithHelmFlags: typeof define = (command, examples, load) =>
  define(command.allowUnknownOption().allowExcessArguments(), examples, load);

export function defineHelmCommands(program: Command): void {
  defineWithHelmFlags<UpgradeOptions>(
    withSeveralContexts(program.command('upgrade'))
      .summary('helm upgrade --install that finishes, for one release or for a plan')
      .description(
        'helm upgrade --install that finishes. It takes the flags of Helm 3 and 4, in any position.',
      )
      .usage('RELEASE CHART [options] [helm flags] | --plan FILE [options]')
      .option('--plan <file>', 'upgrade the components of a plan, in order')
      .option(...only)
      .option(...selector)
      .option(...environment)
      .option(...wave)
      .option('--dry-run', 'show a diff, with Secret values hidden, and change nothing')
      .option('--show-notes', "print the chart's notes, which may hold passwords")
      .option(
        '--recovery <way>',
        'forward: repeat the upgrade; rollback: first go back to what worked (default: forward)',
      )
      .option('--attempts <count>', 'how many times Helm may be run (default: 10)')
      .option(
        '--deadline <duration>',
        'stop waiting for the API server or another writer after this long (default: 30m)',
      )
      .option(...staleAfter)
      .option(...allowDataLoss),
    [
      'belay upgrade web ./chart -n shop -f values.yaml --wait',
      'belay upgrade --plan control-plane.yaml --dry-run',
      'belay upgrade --plan fleet.yaml --wave canary',
    ],
    async () => (await import('../commands/upgrade.ts')).upgrade,
  );

  defineWithHelmFlags<DiffOptions>(
    withSeveralContexts(program.command('diff'))
      .summary('show what an upgrade would do to the live objects, and their drift')
      .description(
        'Shows what an upgrade would do to the live objects. It takes the flags of helm upgrade, and changes nothing.',
      )
      .usage('RELEASE CHART [options] [helm flags] | --plan FILE [options]')
      .option('--plan <file>', 'compare the components of a plan')
      .option(...only)
      .option(...selector)
      .option(...environment)
      .option(...wave)
      .option('--exit-code', 'exit 1 if anything would change'),
    ['belay diff web ./chart -n shop -f values.yaml', 'belay diff --plan plan.yaml --exit-code'],
    async () => (await import('../diff/diff.ts')).diff,
  );
}
