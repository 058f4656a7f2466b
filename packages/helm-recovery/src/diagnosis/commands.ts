import { delimiter } from 'node:path';
import type { Target } from '@belay/kube';
import { qualified } from '../manifests/manifest.ts';
import type { History } from '../records/history.ts';

type Command = (...words: readonly string[]) => string;

/** Command lines to show to people, each aimed at this release's cluster, namespace and driver. */
export function commandsFor(history: History): Record<'belay' | 'helm' | 'kubectl' | 'flux', Command> {
  const { kubeconfig, context, server } = history.connectionFlags ?? {};
  // The flag takes only one file.
  const variables = kubeconfig?.includes(delimiter) ? [`KUBECONFIG=${quoted(kubeconfig)}`] : [];
  const command =
    (program: string, contextFlag: string, serverFlag = '--kube-apiserver'): Command =>
    (...words) => {
      const flags = [
        ...(words.includes('-n') || words.includes('--all-namespaces') ? [] : ['-n', history.namespace]),
        ...(kubeconfig && variables.length === 0 ? ['--kubeconfig', kubeconfig] : []),
        ...(context ? [contextFlag, context] : []),
        ...(server ? [serverFlag, server] : []),
      ];
      return [...variables, program, ...[...words, ...flags].map(quoted)].join(' ');
    };
  return {
    belay: command('belay', '--context'),
    helm: command(history.driver === 'secret' ? 'helm' : 'HELM_DRIVER=configmap helm', '--kube-context'),
    kubectl: command('kubectl', '--context', '--server'),
    flux: command('flux', '--context', '--server'),
  };
}

/** The `kubectl` command that does this to one object. */
export function kubectlOn(history: History, verb: string, { resource, name, namespace }: Target): string {
  const type = qualified(resource.singular, resource.group);
  return commandsFor(history).kubectl(verb, type, name, '-n', namespace ?? history.namespace);
}

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
