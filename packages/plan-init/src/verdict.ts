// What the comparison with the cluster says of one component.
import { BelayError } from '@belay/core';
import type { Revision } from '@belay/helm-recovery';
import { chartIdOf } from './charts/stored.ts';
import type { ComponentDraft } from './draft.ts';
import { distanceOf, type Fit } from './fit.ts';

export interface Verdict {
  /** `drifted`: it renders what is deployed, but someone has changed live objects. */
  readonly state: 'unchanged' | 'drifted' | 'differs' | 'not-installed' | 'unchecked';
  readonly todo: readonly string[];
  readonly warning?: string | undefined;
}

/** With `mustMatch`, a component that would change the deployed release is unfit for use. */
export function verdictOn(
  { todo }: ComponentDraft,
  fit: Fit | undefined,
  deployed: Revision | undefined,
  mustMatch: boolean,
): Verdict {
  if (fit === undefined) {
    const id = chartIdOf(deployed);
    const where = `Say where the chart${id ? ` ${id.name} ${id.version}` : ''} comes from`;
    const how = "in 'chart' a folder, an archive, REPO/NAME or oci://, or an address in 'repo'";
    return { state: 'unchecked', todo: [...todo, `${where}: ${how}.`] };
  }
  const { result } = fit;
  if (result instanceof BelayError) {
    // A release that is not installed may only lack the CRDs of one before it.
    const mayPass = result.code === 'Busy' || (deployed === undefined && result.code === 'HelmFailed');
    if (mayPass || todo.length > 0)
      return {
        state: 'unchecked',
        todo,
        warning: mayPass ? `it could not be compared: ${result.reason}` : undefined,
      };
    return {
      state: 'unchecked',
      todo: [`Fix this: ${result.reason}${result.remedy ? `. ${result.remedy}` : ''}`],
    };
  }
  const asText = fit.asText.map(
    (path) =>
      `The value ${path} may be a password, so its file has it as text. If the chart needs an integer, give it with --set in 'helmArgs'.`,
  );
  if (result.action === 'install') {
    const unfinished = deployed ? ['its first install has not succeeded, and the plan would finish it.'] : [];
    return { state: 'not-installed', todo, warning: [...unfinished, ...asText].join(' ') || undefined };
  }
  if (distanceOf(fit) === 0) return { state: result.differs ? 'drifted' : 'unchanged', todo };
  const objects = [
    ...new Set(
      result.changes.flatMap(({ cause, action, object }) =>
        cause === 'chart' && action !== 'run' ? object : [],
      ),
    ),
  ];
  const named =
    objects.length > 3
      ? `${objects.slice(0, 3).join(', ')} and ${objects.length - 3} more`
      : objects.join(', ');
  const causes =
    'It may have been installed with a post-renderer or --reuse-values, or before the cluster changed';
  const check = `It would change ${named}. ${causes}. Look at belay diff, and add what is missing.`;
  return { state: 'differs', todo: [...todo, ...asText, ...(mustMatch ? [check] : [])] };
}
