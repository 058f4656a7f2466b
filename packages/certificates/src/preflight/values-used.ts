// Refuses a phase whose certificates the chart would not use.
import { randomBytes } from 'node:crypto';
import { textsIn, type JsonObject } from '@belay/core';
import { ignoreCode } from '@belay/helm-recovery';
import { refusal } from '../errors.ts';
import { describeLocation, encodeValue, isValueOf, type ChartValue } from '../inventory/locations.ts';
import { withOverrides } from '../phases/overrides.ts';
import type { RotationPhase } from '../phases/phase.ts';
import { containsPem } from '../x509/embedded.ts';
import type { ReleaseRenderer } from './release-renderer.ts';
import { isTransientHook } from './rendered-objects.ts';

interface ValueDelivery {
  readonly location: ChartValue;
  readonly pem: string;
}

/** `values` are the component's values after the phase. */
export async function expectValuesUsed(
  component: string,
  phase: RotationPhase,
  values: JsonObject,
  renderer: ReleaseRenderer,
): Promise<void> {
  const deliveries = phase.deliveries.flatMap(({ location, pem }) =>
    isValueOf(component, location) ? { location, pem } : [],
  );
  const lasting = [...(await renderer.render(values))].filter(([, object]) => !isTransientHook(object));
  const ignored =
    deliveries.find(({ pem }) => !lasting.some(([, object]) => containsPem(object, pem))) ??
    (await ignoredDuplicate(deliveries, values, renderer));
  if (ignored !== undefined) {
    throw refusal(
      describeLocation(ignored.location),
      'the chart ignores it: no lasting object would hold what a rotation puts there',
      'Check its path and encoding in the plan, and which other values the chart needs before it uses this one.',
    );
  }
  const dropped = phase.name === 'finish' ? phase.trust?.drop?.toString() : undefined;
  const keepsDropped = (text: string): boolean =>
    dropped !== undefined &&
    containsPem(text, dropped) &&
    deliveries.some(({ pem }) => containsPem(text, pem));
  const [id] = lasting.find(([, object]) => textsIn(object).some(keepsDropped)) ?? [];
  if (id === undefined) return;
  const remedy = "List every value that its bundle is made of under 'trustedBy'.";
  throw refusal(`component ${component}`, `${id} would go on trusting the old authority`, remedy);
}

/** If another value holds the same PEM, only a render with a marker in this value shows that the chart uses it. */
async function ignoredDuplicate(
  deliveries: readonly ValueDelivery[],
  values: JsonObject,
  renderer: ReleaseRenderer,
): Promise<ValueDelivery | undefined> {
  const markers = new Map<ValueDelivery, string>();
  const texts = new Map<string, string>();
  for (const delivery of deliveries) {
    const { location, pem } = delivery;
    if (!containsPem(withOverrides(values, new Map([[location.path, '']])), pem)) continue;
    const marker = `-----BEGIN MARK-----\n${randomBytes(48).toString('base64')}\n-----END MARK-----\n`;
    markers.set(delivery, marker);
    texts.set(location.path, encodeValue(`${pem.trimEnd()}\n${marker}`, location));
  }
  if (markers.size === 0) return undefined;
  // A chart that rejects the markers has read them.
  const rendered = await renderer.render(withOverrides(values, texts)).catch(ignoreCode('InvalidValues'));
  return rendered && [...markers].find(([, marker]) => !containsPem([...rendered.values()], marker))?.[0];
}
