import { sameJson, type JsonObject } from '@belay/core';
import {
  integersPrintedAsFloats,
  readHelmArgs,
  renderUpgrade,
  valueIn,
  type Contents,
  type PreparedUpgrade,
} from '@belay/helm-recovery';
import type { PlanComponent, ReadyComponent } from '@belay/plan-components';
import { chartValuesOf } from '../inventory/locations.ts';
import type { PlanScope } from '../inventory/snapshot.ts';
import { indexObjects, type ObjectIndex } from './rendered-objects.ts';

export interface RenderContext extends PlanScope {
  /** Reads the charts and values of components. */
  readonly prepare: (components: readonly PlanComponent[]) => Promise<readonly ReadyComponent[]>;
}

/** Renders a component's chart and flags with a release's values, of which only the plan's certificates vary. */
export class ReleaseRenderer {
  readonly #context: RenderContext;
  readonly #prepared: ReadyComponent;
  readonly #renderings: [JsonObject, ObjectIndex][] = [];
  /** An upgrade to the deployed values, if some of them must be given by `--set` to stay integers. */
  readonly #withIntegers: PreparedUpgrade | undefined;

  static async of(
    context: RenderContext,
    prepared: ReadyComponent,
    deployed: Contents,
  ): Promise<ReleaseRenderer> {
    const { values } = deployed;
    const renderer = new ReleaseRenderer(context, prepared);
    const rendered = await renderer.render(values);
    const integers = integersPrintedAsFloats(
      values,
      [...renderer.index(deployed).values()],
      [...rendered.values()],
    );
    if (integers.length === 0) return renderer;
    const flags = readHelmArgs(prepared.component.helmArgs ?? []);
    const others = flags.all.filter((flag) => !flags.for('values', 'reuse').includes(flag));
    const helmArgs = [
      ...others.map(({ name, value }) => `--${name}=${value}`),
      ...integers.map(({ flag }) => flag),
    ];
    const layers = [{ kind: 'inline', path: ['components', prepared.component.index], values }] as const;
    const [exact] = await context.prepare([{ ...prepared.component, layers, helmArgs }]);
    return new ReleaseRenderer(context, prepared, exact?.asWritten);
  }

  private constructor(context: RenderContext, prepared: ReadyComponent, withIntegers?: PreparedUpgrade) {
    this.#context = context;
    this.#prepared = prepared;
    this.#withIntegers = withIntegers;
  }

  upgradeWith(values: JsonObject): Promise<PreparedUpgrade> {
    const texts = chartValuesOf(this.#prepared.component.id, this.#context.plan).flatMap(({ path }) => {
      const text = valueIn(values, path);
      return text === undefined ? [] : [[path, text] as const];
    });
    return (
      this.#withIntegers?.overriding(new Map(texts), undefined) ?? this.#prepared.asWritten.withValues(values)
    );
  }

  /** What an upgrade with these values would apply. The result is cached. */
  async render(values: JsonObject): Promise<ObjectIndex> {
    const known = this.#renderings.find(([given]) => sameJson(given, values))?.[1];
    const objects = known ?? (await this.renderUncached(values));
    if (known === undefined) this.#renderings.push([values, objects]);
    return objects;
  }

  async renderUncached(values: JsonObject): Promise<ObjectIndex> {
    const upgrade = await this.upgradeWith(values);
    const { objects, hooks } = await this.#context.session.request((calls) => renderUpgrade(upgrade, calls));
    return this.index({ objects: () => objects, hooks: () => hooks });
  }

  index(contents: Pick<Contents, 'objects' | 'hooks'>): ObjectIndex {
    const { component, asWritten } = this.#prepared;
    const hooks = readHelmArgs(component.helmArgs ?? []).isOn('no-hooks') ? [] : contents.hooks();
    return indexObjects(contents.objects(), hooks, asWritten.release.namespace);
  }
}
