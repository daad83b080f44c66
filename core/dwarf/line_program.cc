#include "core/dwarf/line_program.h"

#include <dwarf.h>

#include <utility>

namespace typesight {

LineProgram::LineProgram(const LineSections& sections, uint64_t offset, std::string_view directory)
    : directory_(directory) {
  ByteReader section(sections.line);
  section.Take(offset);
  const auto length = section.Fixed<uint32_t>();
  is_64_bit_ = length == UINT32_MAX;
  ByteReader table(section.Take(is_64_bit_ ? section.Fixed<uint64_t>() : length));
  const auto version = table.Fixed<uint16_t>();
  if (version < 2 || version > 5) return;
  if (version == 5) table.Take(2);  // The sizes of addresses and segments.

  ByteReader header(table.Take(ReadOffset(table)));
  address_step_ = header.Fixed<uint8_t>();
  header.Take(version >= 4 ? 2 : 1);  // Operations in a bundle, and whether rows are statements.
  line_base_ = header.Fixed<int8_t>();
  line_range_ = header.Fixed<uint8_t>();
  operand_counts_ = header.Take(header.Fixed<uint8_t>() - 1);
  bool is_understood = line_range_ != 0;
  if (version < 5) {
    ReadOldEntries(header);
  } else {
    is_understood &=
        ReadEntries(header, sections, directories_) && ReadEntries(header, sections, files_);
  }
  if (is_understood && !header.overran()) {
    instructions_ = table.rest();
  } else {
    files_.clear();
  }
}

uint64_t LineProgram::ReadOffset(ByteReader& reader) const {
  return is_64_bit_ ? reader.Fixed<uint64_t>() : reader.Fixed<uint32_t>();
}

void LineProgram::ReadOldEntries(ByteReader& header) {
  directories_ = {{directory_}};
  for (std::string_view name; !(name = header.Text()).empty();) directories_.push_back({name});
  files_ = {{}};
  for (std::string_view name; !(name = header.Text()).empty();) {
    files_.push_back({name, header.Unsigned()});
    header.Unsigned();  // Its time and its size.
    header.Unsigned();
  }
}

bool LineProgram::ReadEntries(ByteReader& header, const LineSections& sections,
                              std::vector<Entry>& entries) const {
  std::vector<std::pair<uint64_t, uint64_t>> fields(header.Fixed<uint8_t>());
  for (auto& [content, form] : fields) {
    content = header.Unsigned();
    form = header.Unsigned();
  }
  const uint64_t count = header.Unsigned();
  if (count * fields.size() > header.rest().size() || count > header.rest().size()) return false;
  entries.resize(count);
  for (Entry& entry : entries) {
    for (const auto& [content, form] : fields) {
      std::string_view text;
      uint64_t number = 0;
      switch (form) {
        case DW_FORM_string:
          text = header.Text();
          break;
        case DW_FORM_line_strp:
        case DW_FORM_strp:
          text =
              TextAt(form == DW_FORM_strp ? sections.str : sections.line_str, ReadOffset(header));
          break;
        case DW_FORM_udata:
          number = header.Unsigned();
          break;
        case DW_FORM_data1:
          number = header.Fixed<uint8_t>();
          break;
        case DW_FORM_data2:
          number = header.Fixed<uint16_t>();
          break;
        case DW_FORM_data4:
        case DW_FORM_data8:
        case DW_FORM_data16:
          header.Take(form == DW_FORM_data4 ? 4 : form == DW_FORM_data8 ? 8 : 16);
          break;
        case DW_FORM_block:
          header.Take(header.Unsigned());
          break;
        default:
          return false;
      }
      if (content == DW_LNCT_path) entry.name = text;
      if (content == DW_LNCT_directory_index) entry.directory = number;
    }
  }
  return true;
}

std::string LineProgram::PathOf(size_t file) const {
  const Entry& entry = files_[file];
  std::string path(entry.name);
  const auto put_under = [&](std::string_view parent) {
    if (path.empty() || path.starts_with('/') || parent.empty()) return;
    path = std::string(parent) + (parent.ends_with('/') ? "" : "/") + path;
  };
  if (entry.directory < directories_.size()) put_under(directories_[entry.directory].name);
  if (entry.directory != 0) put_under(directory_);
  return path;
}

void LineProgram::ForEachSequence(absl::FunctionRef<void(std::span<const LineRow>)> visit) const {
  const size_t first_special = operand_counts_.size() + 1;
  std::vector<LineRow> rows;
  LineRow row;
  const auto emit = [&] {
    if (rows.empty() || rows.back().address < row.address) {
      rows.push_back(row);
    } else if (rows.back().address == row.address) {
      rows.back() = row;
    }
  };
  for (ByteReader reader(instructions_); !reader.done();) {
    const auto opcode = reader.Fixed<uint8_t>();
    if (opcode >= first_special) {
      const uint8_t step = opcode - first_special;
      row.address += step / line_range_ * address_step_;
      row.line += line_base_ + step % line_range_;
      emit();
      continue;
    }
    switch (opcode) {
      case 0: {
        ByteReader extended(reader.Take(reader.Unsigned()));
        const auto kind = extended.Fixed<uint8_t>();
        if (kind == DW_LNE_set_address) {
          row.address = extended.rest().size() == sizeof(uint32_t) ? extended.Fixed<uint32_t>()
                                                                   : extended.Fixed<uint64_t>();
        } else if (kind == DW_LNE_end_sequence) {
          emit();
          if (rows.size() > 1) visit(rows);
          rows.clear();
          row = {};
        }
        break;
      }
      case DW_LNS_copy:
        emit();
        break;
      case DW_LNS_advance_pc:
        row.address += reader.Unsigned() * address_step_;
        break;
      case DW_LNS_const_add_pc:
        row.address += (255 - first_special) / line_range_ * address_step_;
        break;
      case DW_LNS_fixed_advance_pc:
        row.address += reader.Fixed<uint16_t>();
        break;
      case DW_LNS_advance_line:
        row.line += reader.Signed();
        break;
      case DW_LNS_set_file:
        row.file = reader.Unsigned();
        break;
      case DW_LNS_set_column:
        row.column = reader.Unsigned();
        break;
      default:
        for (int left = operand_counts_[opcode - 1]; left > 0; --left) reader.Unsigned();
    }
  }
}

}  // namespace typesight
