#include "core/flow/summaries.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/base/parallel.h"
#include "core/flow/code/body.h"
#include "core/flow/facts/signatures.h"
#include "core/flow/languages/language.h"

namespace typesight {
namespace {

// Enough that handing a task to a thread costs little beside it.
constexpr size_t kFunctionsPerTask = 256;
// The depth of calls that is followed. If that does not settle, every caller clobbers all it may.
constexpr int kMaxPasses = 8;

uint32_t FlagsOf(SymbolRole role) {
  switch (role) {
    case SymbolRole::kNoReturn:
      return Summary::kNoReturn;
    case SymbolRole::kReturnsFirstArgument:
      return Summary::kReturnsFirstArgument;
    case SymbolRole::kFindsThreadLocal:
      return Summary::kFindsThreadLocal;
    default:
      return 0;
  }
}

// What a function's own instructions say. Its callees are added afterwards.
struct Scan {
  bool may_return = false;
  std::vector<FunctionId> callees;
  std::vector<FunctionId> tail_callees;
};

class Summarizer {
 public:
  Summarizer(const Program& program, const Abi& abi)
      : program_(program), abi_(abi), reader_(program, abi), signatures_(program.types, abi) {}

  Summary Summarize(const Function& function, Scan& scan) {
    program_.debug.Unpack(function, info_);
    Summary summary;
    Address first_instruction = function.entry;
    if (const Symbol* symbol = program_.image.SymbolAt(function.entry)) {
      summary.flags = FlagsOf(RoleOfSymbol(program_.image.names[symbol->name]));
      first_instruction += symbol->local_entry;
    }
    if ((function.flags & Function::kNoReturn) != 0) summary.flags |= Summary::kNoReturn;
    if ((function.flags & Function::kFolded) == 0 &&
        LanguageOf(program_.debug, function).is_modelled) {
      summary.signature = signatures_.OfFunction(function, info_, first_instruction);
    }
    if (info_.scopes.empty() || !program_.image.HasBytesAt(function.entry)) {
      summary.clobbered = abi_.caller_saved;
      scan.may_return = true;
    } else {
      ScanCode(function, summary.clobbered, scan);
    }
    summary.clobbered &= abi_.caller_saved;
    // Another convention may spare any register. Taking it to spare all but its results is safe,
    // since a caller does not read what was really clobbered.
    if (const Type& prototype = program_.types[function.prototype];
        (prototype.flags & Type::kOtherConvention) != 0) {
      const RegisterSet results = RegisterSet{1} << abi_.result | RegisterSet{1}
                                                                      << abi_.second_result;
      summary.clobbered = prototype.target != TypeId::kVoid ? results : 0;
      summary.flags |= Summary::kOtherConvention;
    }
    return summary;
  }

 private:
  // Within a unit, GCC keeps values across a call in registers that it knows the callee spares.
  void ScanCode(const Function& function, RegisterSet& clobbered, Scan& scan) {
    const std::vector<AddressRange> code = program_.debug.CodeOf(function, info_);
    for (const AddressRange& range : code) {
      const Bytes bytes = program_.image.BytesIn(range);
      for (size_t at = 0; at < std::min<size_t>(range.size(), bytes.size());) {
        operations_.clear();
        const Instruction instruction =
            reader_.ReadInstruction(bytes.subspan(at), range.begin + at, code, operations_);
        at += instruction.length;
        for (const Operation& operation : operations_) {
          if (operation.target < kMaxGeneralRegisters) {
            clobbered |= RegisterSet{1} << operation.target;
          }
          if (operation.transfers_control()) {
            NoteTransfer(function, code, instruction, operation, clobbered, scan);
          }
        }
        if (scan.may_return && (clobbered & abi_.caller_saved) == abi_.caller_saved) return;
      }
    }
  }

  void NoteTransfer(const Function& function, std::span<const AddressRange> code,
                    const Instruction& instruction, const Operation& transfer,
                    RegisterSet& clobbered, Scan& scan) const {
    const bool is_direct = transfer.sum.base == kNoRegister;
    const auto holds_target = [&](const AddressRange& range) {
      return range.Contains(transfer.sum.constant);
    };
    if (transfer.code == Opcode::kTrap) return;
    if (is_direct && transfer.sum.constant == 0) {
      scan.may_return = true;
      return;
    }
    if (transfer.code != Opcode::kCall) {
      if (is_direct && std::ranges::any_of(code, holds_target)) return;
      if (instruction.callee == nullptr) {
        scan.may_return = true;
        if (!is_direct) return;  // Most likely a jump table.
      } else {
        scan.tail_callees.push_back(program_.debug.IdOf(*instruction.callee));
      }
    }
    if (instruction.callee != nullptr && instruction.callee->unit == function.unit) {
      scan.callees.push_back(program_.debug.IdOf(*instruction.callee));
    } else {
      clobbered = abi_.caller_saved;
    }
  }

  const Program& program_;
  const Abi& abi_;
  BodyReader reader_;
  Signatures signatures_;
  FunctionInfo info_;
  std::vector<Operation> operations_;
};

// Returns whether anything changed.
bool AddCallees(std::span<const Scan> scans, std::span<Summary> summaries) {
  bool changed = false;
  const auto never_returns = [&](FunctionId id) {
    return (summaries[Raw(id)].flags & Summary::kNoReturn) != 0;
  };
  for (size_t i = 0; i < scans.size(); ++i) {
    Summary& summary = summaries[i];
    const std::pair before(summary.clobbered, summary.flags);
    for (const FunctionId callee : scans[i].callees) {
      if ((summary.flags & Summary::kOtherConvention) != 0) break;
      const Summary& other = summaries[Raw(callee)];
      summary.clobbered |=
          (other.flags & Summary::kOtherConvention) != 0 ? ~RegisterSet{0} : other.clobbered;
    }
    if (!scans[i].may_return && std::ranges::all_of(scans[i].tail_callees, never_returns)) {
      summary.flags |= Summary::kNoReturn;
    }
    changed |= before != std::pair(summary.clobbered, summary.flags);
  }
  return changed;
}

}  // namespace

std::vector<Summary> Summarize(const Program& program, const Abi& abi, int threads) {
  const std::span<const Function> functions = program.debug.functions;
  std::vector<Summary> summaries(functions.size());
  std::vector<Scan> scans(functions.size());
  std::vector<std::optional<Summarizer>> workers(threads);
  ParallelFor((functions.size() + kFunctionsPerTask - 1) / kFunctionsPerTask, threads,
              [&](size_t task, int worker) {
                if (!workers[worker]) workers[worker].emplace(program, abi);
                const size_t end = std::min(functions.size(), (task + 1) * kFunctionsPerTask);
                for (size_t i = task * kFunctionsPerTask; i < end; ++i) {
                  summaries[i] = workers[worker]->Summarize(functions[i], scans[i]);
                }
              });

  int passes = 0;
  while (passes < kMaxPasses && AddCallees(scans, summaries)) ++passes;
  for (size_t i = 0; passes == kMaxPasses && i < scans.size(); ++i) {
    if (!scans[i].callees.empty()) summaries[i].clobbered = abi.caller_saved;
  }
  return summaries;
}

}  // namespace typesight
