import { annotationOf, type JsonObject } from '@belay/core';
import { describeObject, type Finding } from '../finding.ts';

export function checkDefinitions(
  definition: JsonObject | undefined,
  missingKinds: ReadonlySet<string>,
): Finding[] {
  const missing = [...missingKinds].map((kind): Finding => {
    const plural = `${kind.toLowerCase()}s`;
    return {
      // Without the others, only what needs them is lost.
      severity: kind === 'Workflow' ? 'error' : 'warning',
      topic: 'crd',
      object: `CustomResourceDefinition ${plural}.argoproj.io`,
      message: 'the cluster does not have it',
      remedy: `Create it with kubectl create -f apps/controller/chart/crds/${plural}.yaml.`,
    };
  });
  const release = annotationOf(definition, 'meta.helm.sh/release-name');
  if (definition === undefined || !release || annotationOf(definition, 'helm.sh/resource-policy') === 'keep')
    return missing;
  return [
    ...missing,
    {
      severity: 'warning',
      topic: 'crd',
      object: describeObject(definition),
      message: `uninstalling the Helm release ${release} would delete Argo's CRDs, and every Workflow and template with them`,
      remedy: 'Upgrade that release with crds.keep=true first.',
    },
  ];
}
