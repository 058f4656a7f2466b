import { sameJson, type JsonObject } from '@belay/core';
import {
  readHelmArgs,
  renderUpgrade,
  valueIn,
  type Contents,
  type PreparedUpgrade,
} from '@belay/helm-recovery';
import type { PlanComponent, ReadyComponent } from '@belay/plan-components';
import type { Site } from '../cluster/session.ts';
import { valuesOf } from '../inventory/snapshot.ts';
import type { PkiPlan } from '../schema/schema.ts';
import { integerFlags } from './integer-flags.ts';
import { indexOf, type Objects } from './other-changes.ts';

export interface RenderContext {
  readonly site: Site;
  readonly plan: PkiPlan;
  /** Reads a component's chart and values. */
  readonly prepare: (component: PlanComponent) => Promise<ReadyComponent | undefined>;
}

/** A component's chart and flags with a release's values, in which only the plan's certificates vary. */
export class ReleaseRenderer {
  readonly #context: RenderContext;
  readonly #item: ReadyComponent;
  readonly #renderings: [JsonObject, Objects][] = [];
  /** The deployed values, where some of them have to be given by `--set`. */
  #withIntegers: PreparedUpgrade | undefined;

  static async of(
    context: RenderContext,
    item: ReadyComponent,
    deployed: Contents,
  ): Promise<ReleaseRenderer> {
    const { values } = deployed;
    const plain = new ReleaseRenderer(context, item);
    const integers = integerFlags(
      values,
      [...plain.index(deployed).values()],
      [...(await plain.render(values)).values()],
    );
    if (integers.length === 0) return plain;
    const flags = readHelmArgs(item.component.helmArgs ?? []);
    const others = flags.all.filter((flag) => !flags.for('values', 'reuse').includes(flag));
    const helmArgs = [...others.map(({ name, value }) => `--${name}=${value}`), ...integers];
    const exact = new ReleaseRenderer(context, item);
    exact.#withIntegers = (
      await context.prepare({ ...item.component, valuesFiles: [], values, helmArgs })
    )?.written;
    return exact;
  }

  private constructor(context: RenderContext, item: ReadyComponent) {
    this.#context = context;
    this.#item = item;
  }

  upgradeWith(values: JsonObject): Promise<PreparedUpgrade> {
    const texts = valuesOf(this.#item.component.id, this.#context.plan).flatMap(({ path }) => {
      const text = valueIn(values, path);
      return text === undefined ? [] : [[path, text] as const];
    });
    return this.#withIntegers?.overriding(new Map(texts), undefined) ?? this.#item.written.withValues(values);
  }

  /** What an upgrade with these values would apply. The answer is kept. */
  async render(values: JsonObject): Promise<Objects> {
    const known = this.#renderings.find(([given]) => sameJson(given, values))?.[1];
    const objects = known ?? (await this.renderAfresh(values));
    if (known === undefined) this.#renderings.push([values, objects]);
    return objects;
  }

  async renderAfresh(values: JsonObject): Promise<Objects> {
    const upgrade = await this.upgradeWith(values);
    const { objects, hooks } = await this.#context.site.ask((calls) => renderUpgrade(upgrade, calls));
    return this.index({ objects: () => objects, hooks: () => hooks });
  }

  index(contents: Pick<Contents, 'objects' | 'hooks'>): Objects {
    const { component, written } = this.#item;
    const hooks = readHelmArgs(component.helmArgs ?? []).isOn('no-hooks') ? [] : contents.hooks();
    return indexOf(contents.objects(), hooks, written.release.namespace);
  }
}
