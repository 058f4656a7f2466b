import type { Command } from 'commander';
import { allowDataLoss, defineWithHelmFlags, staleAfter } from '../helm/commands.ts';
import type { ReleasesOptions } from './list.ts';
import type { RecoverCommandOptions } from './recover.ts';

export function defineReleaseCommands(program: Command): void {
  defineWithHelmFlags<ReleasesOptions>(
    program
      .command('releases')
      .description('list Helm releases, with what is wrong with each and the remedy')
      .option('-A, --all-namespaces', 'in every namespace'),
    ['belay releases -A'],
    async () => (await import('./list.ts')).releases,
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
    async () => (await import('./recover.ts')).recover,
  );
}
