import { listAt, statusOf, textAt, type JsonObject } from '@belay/core';
import { because, conditionOf, failed, pending, phaseOf, ready } from './status.ts';
import type { Readiness, Rule } from './status.ts';

/** The rule of a kind whose `status.phase` says it all. */
export function byPhase(good: readonly string[], bad?: string): Rule {
  return (object) => {
    const status = statusOf(object);
    const phase = phaseOf(status);
    const reason = because(`the phase is ${phase}`, status);
    if (good.includes(phase)) return ready(reason);
    return phase === bad ? failed(reason) : pending(reason);
  };
}

export function service(object: JsonObject): Readiness {
  return textAt(object, 'spec', 'type') === 'LoadBalancer'
    ? loadBalancer(object)
    : ready('the Service exists');
}

export function loadBalancer(object: JsonObject): Readiness {
  return listAt(object, 'status', 'loadBalancer', 'ingress').length > 0
    ? ready('the load balancer has an address')
    : pending('the load balancer has no address yet');
}

export function definition(object: JsonObject): Readiness {
  const refused = conditionOf(statusOf(object), 'NamesAccepted', 'False');
  if (refused !== undefined) return failed(because('the names of the definition were refused', refused));
  return conditionOf(statusOf(object), 'Established', 'True') === undefined
    ? pending('the definition is not established yet')
    : ready('the definition is established');
}
