// proto-loader's descriptors are not ones that protoc would write: they import nothing, misname
// map entries and merge Google's files, so grpcurl refuses them. Reflection serves these instead.
import type { MessageTypeDefinition, PackageDefinition } from '@grpc/proto-loader';
import descriptor, {
  type IDescriptorProto,
  type IFileDescriptorProto,
} from 'protobufjs/ext/descriptor/index.js';

const { FileDescriptorProto } = descriptor;
const STRUCT_MESSAGES = ['Struct', 'Value', 'ListValue'];
const STRUCT_FILE = 'google/protobuf/struct.proto';
const WRAPPERS_FILE = 'google/protobuf/wrappers.proto';

export function forReflection(definition: PackageDefinition): PackageDefinition {
  const request = definition['bentoml.grpc.v1.Request'] as MessageTypeDefinition<object, object>;
  const fileDescriptorProtos = request.fileDescriptorProtos
    .map((bytes) => FileDescriptorProto.decode(bytes).toJSON() as IFileDescriptorProto)
    .flatMap(mendFile)
    .map((file) =>
      Buffer.from(FileDescriptorProto.encode(FileDescriptorProto.fromObject(file)).finish()),
    );
  return { files: { ...request, fileDescriptorProtos } };
}

function mendFile(file: IFileDescriptorProto): IFileDescriptorProto[] {
  const messages = file.messageType ?? [];
  for (const message of messages) mendMessage(message);
  if (file.package === 'bentoml.grpc.v1')
    return [{ ...file, dependency: [STRUCT_FILE, WRAPPERS_FILE] }];
  if (file.package !== 'google.protobuf') return [file];
  const inStruct = ({ name = '' }: IDescriptorProto): boolean => STRUCT_MESSAGES.includes(name);
  const wrappers = messages.filter((message) => !inStruct(message));
  return [
    { ...file, name: STRUCT_FILE, messageType: messages.filter(inStruct) },
    { ...file, name: WRAPPERS_FILE, messageType: wrappers, enumType: [] },
  ];
}

function mendMessage({ field: fields = [], nestedType = [], oneofDecl }: IDescriptorProto): void {
  for (const field of fields) {
    const name = (field.name ?? '').replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    const jsonName = name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
    Object.assign(field, { name, jsonName });
    if (oneofDecl?.[field.oneofIndex ?? -1]?.name === `_${name}`) {
      Object.assign(field, { proto3Optional: true });
    }
    const entry = nestedType.find((type) => type.options?.mapEntry && type.name === field.typeName);
    if (entry) {
      entry.name = `${entry.name}Entry`;
      field.typeName = entry.name;
    }
  }
  for (const nested of nestedType) mendMessage(nested);
}
