import { expect, test } from 'vitest';
import { partsOf } from './commands.ts';

test.for([
  ['Unlock it: «belay recover web -n a»; or go back to revision 1: «belay recover web --rollback -n a»'],
  ['To finish it: «HELM_DRIVER=configmap helm uninstall web -n a»; to keep it: «belay recover web --revive»'],
  ['Unlock it: «belay recover web --context a.b:c». Here its records are elsewhere.'],
  ['Set it aside: «kubectl get secret a.v1 -o yaml > a.v1.yaml && kubectl delete secret a.v1»'],
  ['Compare them: «kubectl get secret,configmap -l owner=helm,name=web»'],
  ['Find it with «kubectl get helmreleases --all-namespaces», fix that, and run flux reconcile.'],
  ['Fix it, then: «KUBECONFIG=/a:/b flux reconcile helmrelease web --force»'],
  [
    String.raw`Unlock it: «belay recover web --kubeconfig '/it'\''s; here. x' --context 'a: helm b'»; or wait`,
  ],
  ['Grant the right that Helm was refused, and repeat the upgrade.'],
])('the commands of: %s', ([marked = '']) => {
  const commands = partsOf(marked.replace(/[«»]/g, '')).filter(({ isCommand }) => isCommand);
  expect(commands.map(({ text }) => text)).toEqual(marked.match(/(?<=«)[^»]+/g) ?? []);
});
