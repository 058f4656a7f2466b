import type { TargetedEvent, VNode } from 'preact';
import type { Parameter } from '../api/schemas.ts';

export type FieldReader = (name: string) => string;

/** Makes a submit handler that keeps the page from reloading, and gives `handle` the form's fields. */
export function onSubmit(
  handle: (field: FieldReader) => void,
): (event: TargetedEvent<HTMLFormElement>) => void {
  return (event) => {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    handle((name) => {
      const value = data.get(name);
      return typeof value === 'string' ? value : '';
    });
  };
}

export const fieldOf = ({ name }: Parameter): string => `parameter:${name}`;

export function ParameterField({ parameter }: { parameter: Parameter }): VNode {
  const { name, description, enum: choices = [], valueFrom } = parameter;
  const value = parameter.value ?? parameter.default;
  const common = { name: fieldOf(parameter), required: value === undefined && !valueFrom };
  return (
    <label>
      {name}
      {choices.length > 0 ? (
        <select {...common}>
          {value === undefined && <option />}
          {choices.map((choice) => (
            <option key={choice} value={choice} selected={choice === value}>
              {choice}
            </option>
          ))}
        </select>
      ) : (
        // An input would drop line breaks.
        <textarea
          {...common}
          rows={1}
          defaultValue={value}
          spellcheck={false}
          placeholder={valueFrom ? 'from a ConfigMap' : ''}
        />
      )}
      {description && <small>{description}</small>}
    </label>
  );
}
