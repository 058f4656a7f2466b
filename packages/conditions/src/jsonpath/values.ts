import { byCodePoint, goJson, type Json } from '@belay/core';
import { ordered } from '../selector/query.ts';
import type { Operator } from './syntax.ts';

/** A template does not fit the object. Messages name types and never values, which could be secrets. */
export class MismatchError extends Error {}

/** A value as Go has it: an integer is a bigint and a float is a number. */
export function typed(value: Json): Json {
  const isInteger = typeof value === 'bigint' || (typeof value === 'number' && Number.isInteger(value));
  if (!isInteger) return value;
  return BigInt.asIntN(64, BigInt(value)) === BigInt(value) ? BigInt(value) : Number(value);
}

export function typeName(value: Json | undefined): string {
  if (value === undefined || value === null) return 'null';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a map';
  if (typeof value === 'bigint') return 'an integer';
  return typeof value === 'number' ? 'a float' : `a ${typeof value}`;
}

/** Compares two typed scalars, which must be of one type. Booleans have no order. */
export function compare(left: Json | undefined, operator: Operator, right: Json | undefined): boolean {
  const isEquality = operator === '==' || operator === '!=';
  const comparable = typeof left === typeof right && left !== undefined && typeof left !== 'object';
  if (!comparable || (typeof left === 'boolean' && !isEquality)) {
    throw new MismatchError(
      `incompatible types for comparison: ${typeName(left)} ${operator} ${typeName(right)}`,
    );
  }
  if (isEquality) return (left === right) === (operator === '==');
  if (typeof left === 'string' && typeof right === 'string')
    return ordered(operator, byCodePoint(left, right));
  if (typeof left === 'bigint' && typeof right === 'bigint') return ordered(operator, Number(left - right));
  return ordered(operator, Number(left) - Number(right));
}

/** A typed value as kubectl prints it. Undefined is the null item of a range. */
export function print(value: Json | undefined): string {
  if (value === undefined) return '<no value>';
  if (typeof value === 'object') return goJson(value);
  if (typeof value !== 'number') return String(value);
  const [mantissa, power] = value.toExponential().split('e');
  const exponent = Number(power);
  if (exponent >= -4 && exponent < 6) return String(value);
  return `${mantissa}e${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(2, '0')}`;
}
