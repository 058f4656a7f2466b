// Who ended a Suspend node is stored among its inputs, because Argo's CLI and CRDs erase any field that they do not
// know, and a request may set the message to anything. No template can declare an input of this name.
import type { NodeStatus } from './types.ts';

const answeredByInput = 'belay/answered-by';

export function answeredBy({ inputs }: NodeStatus): string | undefined {
  return inputs?.parameters?.find(({ name }) => name === answeredByInput)?.value;
}

export function inputsWithAnswerer({ inputs }: NodeStatus, user: string): NodeStatus['inputs'] {
  const own = inputs?.parameters?.filter(({ name }) => name !== answeredByInput) ?? [];
  return { ...inputs, parameters: [...own, { name: answeredByInput, value: user }] };
}
