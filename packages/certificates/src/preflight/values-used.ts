// Refuses a phase whose certificates the chart would not use.
import { randomBytes } from 'node:crypto';
import { BelayError, type JsonObject } from '@belay/core';
import { withValueTexts } from '../delivery/release-values.ts';
import { describePlace, encode, isValueOf, type ChartValue } from '../inventory/locations.ts';
import type { Phase } from '../rotation/phase.ts';
import { carries, textsIn } from '../x509/embedded.ts';
import { isTransient } from './other-changes.ts';
import type { ReleaseRenderer } from './release-renderer.ts';

interface ValueDelivery {
  readonly place: ChartValue;
  readonly pem: string;
}

/** `values` are the component's after the phase. */
export async function expectUsed(
  component: string,
  phase: Phase,
  values: JsonObject,
  renderer: ReleaseRenderer,
): Promise<void> {
  const deliveries = phase.deliveries.flatMap(({ place, pem }) =>
    isValueOf(component, place) ? { place, pem } : [],
  );
  const lasting = [...(await renderer.render(values))].filter(([, object]) => !isTransient(object));
  const ignored =
    deliveries.find(({ pem }) => !lasting.some(([, object]) => carries(object, pem))) ??
    (await ignoredTwin(deliveries, values, renderer));
  if (ignored !== undefined) {
    throw new BelayError(
      'RotationRefused',
      'the chart ignores it: no lasting object would hold what a rotation puts there',
      {
        object: describePlace(ignored.place),
        remedy:
          'Check its path and encoding in the plan, and which other values the chart needs before it uses this one.',
      },
    );
  }
  const dropped = phase.name === 'finish' ? phase.trust?.drop?.toString() : undefined;
  const keepsDropped = (text: string): boolean =>
    dropped !== undefined && carries(text, dropped) && deliveries.some(({ pem }) => carries(text, pem));
  const [id] = lasting.find(([, object]) => textsIn(object).some(keepsDropped)) ?? [];
  if (id === undefined) return;
  throw new BelayError('RotationRefused', `${id} would go on trusting the old authority`, {
    object: `component ${component}`,
    remedy: "List every value that its bundle is made of under 'trustedBy'.",
  });
}

/** Where another value holds the same PEM, only a rendering with a mark in this one shows that it is used. */
async function ignoredTwin(
  deliveries: readonly ValueDelivery[],
  values: JsonObject,
  renderer: ReleaseRenderer,
): Promise<ValueDelivery | undefined> {
  const marks = deliveries
    .filter(({ place, pem }) => carries(withValueTexts(values, new Map([[place.path, '']])), pem))
    .map((delivery) => ({
      delivery,
      mark: `-----BEGIN MARK-----\n${randomBytes(48).toString('base64')}\n-----END MARK-----\n`,
    }));
  if (marks.length === 0) return undefined;
  const texts = new Map(
    marks.map(({ delivery: { place, pem }, mark }) => [
      place.path,
      encode(`${pem.trimEnd()}\n${mark}`, place),
    ]),
  );
  try {
    const objects = [...(await renderer.render(withValueTexts(values, texts))).values()];
    return marks.find(({ mark }) => !carries(objects, mark))?.delivery;
  } catch (error) {
    // A chart that objects to the marks has read them.
    if (BelayError.from(error).code === 'InvalidValues') return undefined;
    throw error;
  }
}
