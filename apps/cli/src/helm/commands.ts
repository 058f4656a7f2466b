import type { Command } from 'commander';
import type { RecoverCommandOptions } from '../commands/recover.ts';
import type { ReleasesOptions } from '../commands/releases.ts';
import type { UpgradeOptions } from '../commands/upgrade.ts';
import { define } from '../define.ts';
import { collect } from '../options.ts';

export const staleAfter = [
  '--stale-after <duration>',
  "when a pending revision of another Helm's counts as dead; 0s also skips the check for running hooks (default: 15m)",
] as const;
const allowDataLoss = [
  '--allow-data-loss',
  'let a rollback delete a volume claim, a namespace or a CRD',
] as const;

/** The command gets the words that Commander does not know, and reads Helm's flags from them. */
export const defineWithHelmFlags: typeof define = (command, examples, load) =>
  define(command.allowUnknownOption().allowExcessArguments(), examples, load);

export function defineHelmCommands(program: Command): void {
  defineWithHelmFlags<UpgradeOptions>(
    program
      .command('upgrade')
      .summary('helm upgrade --install that finishes, for one release or for a plan')
      .description(
        'helm upgrade --install that finishes. It takes the flags of Helm 3 and 4, in any position.',
      )
      .usage('RELEASE CHART [options] [helm flags] | --plan FILE [options]')
      .option('--plan <file>', 'upgrade the components of a plan, in order')
      .option('--only <name>', 'with --plan: only this component; may be repeated', collect)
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
    ],
    async () => (await import('../commands/upgrade.ts')).upgrade,
  );

  defineWithHelmFlags<ReleasesOptions>(
    program
      .command('releases')
      .description('list Helm releases, with what is wrong with each and the remedy')
      .option('-A, --all-namespaces', 'in every namespace'),
    ['belay releases -A'],
    async () => (await import('../commands/releases.ts')).releases,
  );

  defineWithHelmFlags<RecoverCommandOptions>(
    program
      .command('recover')
      .description('unstick one Helm release')
      .argument('<release>')
      .option('--rollback', 'also go back to the last revision that really worked')
      .option('--no-hooks', 'with --rollback: skip its hooks')
      .option('--timeout <duration>', 'with --rollback: how long each hook may take (default: 5m)')
      .option(...allowDataLoss)
      .option('--revive', 'keep a release whose uninstall was cut off')
      .option('--migrate-apis', 'rewrite APIs that the cluster no longer serves in the stored manifests')
      .option(...staleAfter)
      .option('--dry-run', 'say what would be done, and change nothing'),
    ['belay recover web -n shop', 'belay recover web --rollback --dry-run'],
    async () => (await import('../commands/recover.ts')).recover,
  );
}
