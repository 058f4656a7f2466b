import { errorAt, metadataOf, textAt, warningAt, type JsonObject } from '@belay/core';
import { templateKinds, type TemplateFinder } from '@belay/workflow';
import type { Diagnostic } from './diagnostic.ts';
import type { Manifest } from './files.ts';

const keyOf = (kind: string | undefined, name: string | undefined): string => `${kind} ${name}`;

export function isLocalObject({ value }: Manifest): boolean {
  return [...templateKinds, 'ConfigMap'].some((kind) => kind === value.kind);
}

/** The templates and ConfigMaps among the given files. They are read in place of the cluster's, and never applied. */
export class LocalObjects {
  readonly #all: readonly Manifest[];
  readonly #byKey = new Map<string, Manifest>();

  constructor(manifests: readonly Manifest[]) {
    this.#all = manifests.filter(isLocalObject);
    for (const manifest of this.#all.toReversed())
      this.#byKey.set(keyOf(textAt(manifest.value, 'kind'), nameOf(manifest)), manifest);
  }

  get configMaps(): Map<string, JsonObject> {
    return new Map(
      this.#all.flatMap((manifest) =>
        manifest.value.kind === 'ConfigMap' ? [[nameOf(manifest) ?? '', manifest.value]] : [],
      ),
    );
  }

  /** A template in `preferred` takes precedence over another of the same name. */
  finder(otherwise?: TemplateFinder, preferred: readonly Manifest[] = []): TemplateFinder {
    return async (source) => {
      const kind = source.clusterScope ? 'ClusterWorkflowTemplate' : 'WorkflowTemplate';
      const own = preferred.find(
        (manifest) => manifest.value.kind === kind && nameOf(manifest) === source.name,
      );
      return (own ?? this.#byKey.get(keyOf(kind, source.name)))?.value ?? otherwise?.(source);
    };
  }

  /** Reports a name that is given twice, and a ConfigMap that the workflow's `text` cannot be reading. */
  review(text: string): Diagnostic[] {
    const unused =
      'a ConfigMap is only read for parameters and semaphores, and is not applied. To create it, use a resource step.';
    return this.#all.flatMap((manifest) => {
      const [kind, name = ''] = [textAt(manifest.value, 'kind'), nameOf(manifest)];
      if (this.#byKey.get(keyOf(kind, name)) !== manifest)
        return manifest.locate(
          errorAt(['metadata', 'name'], `the ${kind} '${name}' is given twice. Remove one.`),
        );
      const isUnused = kind === 'ConfigMap' && !text.includes('configMapKeyRef');
      return isUnused ? manifest.locate(warningAt(['kind'], unused)) : [];
    });
  }
}

function nameOf({ value }: Manifest): string | undefined {
  return metadataOf(value).name;
}
