import type { Command } from 'commander';
import { allowDataLoss, defineWithHelmFlags, staleAfter } from '../helm/commands.ts';
import { withSeveralContexts } from '../options.ts';
import type { ReleasesOptions } from './list.ts';
import type { RecoverCommandOptions } from './recover.ts';
import type { RollbackCommandOptions } from './rollback.ts';

export function defineReleaseCommands(program: Command): void {
  defineWithHelmFlags<ReleasesOptions>(
    withSeveralContexts(program.command('releases'))
      .description('list Helm releases, with what is wrong with each and the remedy')
      .option('-A, --all-namespaces', 'in every namespace')
      .option('--kube-version <version>', 'report what would be wrong on this version of Kubernetes')
      .option('--check', 'exit 1 if anything is wrong with a release'),
    [
      'belay releases -A',
      'belay releases -A --kube-version 1.36 --check',
      'belay releases -A --context eu --context us',
    ],
    async () => (await import('./list.ts')).releases,
  );

  defineWithHelmFlags<RecoverCommandOptions>(
    program
      .command('recover')
      .description('unstick one Helm release, or all')
      .argument('[release]')
      .option('--all', 'every release of the namespace')
      .option('-A, --all-namespaces', 'with --all: in every namespace')
      .option('--rollback', 'also go back to the last revision that really worked')
      .option('--no-hooks', 'with --rollback: skip its hooks')
      .option('--timeout <duration>', 'with --rollback: how long each hook may take (default: 5m)')
      .option(...allowDataLoss)
      .option('--revive', 'keep a release whose uninstall was cut off')
      .option('--migrate-apis', 'rewrite APIs that the cluster no longer serves in the stored manifests')
      .option('--kube-version <version>', 'with --migrate-apis: also those that this version does not serve')
      .option(...staleAfter)
      .option('--dry-run', 'say what would be done, and change nothing'),
    [
      'belay recover web -n shop',
      'belay recover web --rollback --dry-run',
      'belay recover --all -A --migrate-apis --kube-version 1.36',
    ],
    async () => (await import('./recover.ts')).recover,
  );

  defineWithHelmFlags<RollbackCommandOptions>(
    program
      .command('rollback')
      .summary('helm rollback that finishes, and deletes no data')
      .description(
        'helm rollback that finishes, and deletes no data. Without a revision, it goes to the previous one that worked. It takes the flags of Helm 3 and 4.',
      )
      .usage('RELEASE [REVISION] [options] [helm flags]')
      .option('--dry-run', 'show a diff, with Secret values hidden, and change nothing')
      .option('--allow-failed', 'go back to the revision even if it never worked')
      .option(...allowDataLoss)
      .option('--attempts <count>', 'how many times Helm may be run (default: 10)')
      .option(
        '--deadline <duration>',
        'stop waiting for the API server or another writer after this long (default: 30m)',
      )
      .option(...staleAfter),
    ['belay rollback web -n shop --wait', 'belay rollback web 7 --dry-run'],
    async () => (await import('./rollback.ts')).rollback,
  );
}
