import { Transform } from 'class-transformer';
import { IsEnum, IsInt, IsNumber, IsOptional, IsString, Length, Max, Min } from 'class-validator';
import { McpProperty } from 'nest-mcp-server';

export enum CarClass {
  Compact = 'compact',
  Estate = 'estate',
  Van = 'van',
}

export class SearchDto {
  @McpProperty({ description: 'Where the car is picked up' })
  @Transform(({ value }) => String(value).trim())
  @Length(2, 60)
  city!: string;

  @IsOptional()
  @IsEnum(CarClass)
  carClass?: CarClass;

  @McpProperty({ description: 'The least number of seats' })
  @IsInt()
  @Min(1)
  @Max(9)
  seats: number = 1;
}

export class DriverDto {
  @McpProperty({ title: "Driver's name" })
  @Length(2, 80)
  driverName!: string;
}

export class BookingDto {
  @IsString()
  id!: string;

  @IsString()
  carId!: string;

  @IsString()
  driverName!: string;

  @McpProperty({ description: 'In euros' })
  @IsNumber()
  price!: number;

  @IsOptional()
  @IsString()
  summary?: string;
}
