import { Transform, Type } from 'class-transformer';
import * as v from 'class-validator';

function dto(fields) {
  class Dto {}
  for (const [name, decorators] of Object.entries(fields))
    for (const decorate of decorators) decorate(Dto.prototype, name);
  return Dto;
}

export const searchDto = () =>
  dto({
    city: [v.IsString(), v.MinLength(2)],
    seats: [v.IsInt(), v.Min(1), v.Max(9)],
    automatic: [v.IsBoolean()],
  });
const Line = dto({
  sku: [v.IsString(), v.IsNotEmpty()],
  quantity: [v.IsInt(), v.Min(1)],
  price: [v.IsNumber(), v.Min(0)],
  gift: [v.IsBoolean()],
});
export const Order = dto({ lines: [v.IsArray(), v.ValidateNested({ each: true }), Type(() => Line)] });
export const Registration = dto({
  email: [v.IsEmail()],
  id: [v.IsUUID()],
  name: [v.IsString(), v.IsNotEmpty(), Transform(({ value }) => value.trim())],
});
